// The filter form. It is the one place that holds the filters; the address repeats them, so that a view can be shared.

import { data } from "./data.js";
import { byId, html, number } from "./dom.js";
import { directions } from "./filtering.js";

export const form = byId("filters");
const DEFAULTS = { show: "worse", q: "", metric: "", slice: "", pattern: "", order: data.orders[0].name };

const option = (value, title = value) => html("option", { value }, title);

export function buildControls() {
  const { metric, slice, pattern, order } = form.elements;
  for (const [value, { title }] of directions) {
    byId("kinds").append(
      html("label", {}, html("input", { type: "radio", name: "show", value }), title, html("small", {})),
    );
  }
  metric.append(option("", "Any metric"), ...Object.keys(data.levels).map((name) => option(name)));
  slice.append(option("", "Any slice"));
  for (const [label, slices] of Map.groupBy(data.slices, ({ group }) => group)) {
    slice.append(
      html(
        "optgroup",
        { label },
        slices.map(({ name }) => option(name)),
      ),
    );
  }
  pattern.append(option("", "Any pattern"), ...data.patterns.map((text) => option(text)));
  order.append(...data.orders.map(({ name, title }) => option(name, title)));
}

export const readFilters = () =>
  Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, form.elements[name].value]));

/** Set the filters that are given, and reset the others. A value that this report does not have is ignored. */
export function setFilters(filters) {
  const { pattern } = form.elements;
  // The menu starts with the commonest patterns only, and a card can link to any.
  if (filters.pattern && ![...pattern.options].some(({ value }) => value === filters.pattern)) {
    pattern.append(option(filters.pattern));
  }
  for (const [name, fallback] of Object.entries(DEFAULTS)) {
    const control = form.elements[name];
    control.value = fallback;
    control.value = filters[name] ?? fallback;
    if (control.selectedIndex === -1) control.value = fallback;
  }
}

export const changedFilters = () => Object.entries(readFilters()).filter(([name, value]) => value !== DEFAULTS[name]);

export function showCounts(found) {
  for (const radio of form.elements.show) {
    radio.parentElement.lastChild.textContent = number(found.get(radio.value).length);
  }
}
