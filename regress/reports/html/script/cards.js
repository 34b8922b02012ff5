// One example: what changed in it, its drawing, and its patterns and slices.

import { changeText, changesOf, drawer } from "./data.js";
import { html } from "./dom.js";
import { marked } from "./marking.js";
import { tag } from "./marks.js";

const BADGES = { fixed: "fixed", repaired: "fixed", spurious: "spurious" };

const linkTo = (filters) => `#${new URLSearchParams(filters)}`;

function patternLinks(example) {
  return [...Map.groupBy(example.patterns, (text) => text)].map(([pattern, copies]) =>
    html("a", { href: linkTo({ show: "broken", pattern }) }, pattern, copies.length > 1 && ` ×${copies.length}`),
  );
}

export function card(example, width) {
  const { id, waiver } = example;
  const box = html("input", { type: "checkbox", "aria-label": `Mark ${id}` });
  box.checked = marked.has(id);
  const changes = changesOf(example);
  const required = changes.some(({ kind }) => kind === "required");
  const badges = changes.map((change) => tag(BADGES[change.kind] ?? "broken", changeText(change)));
  return html(
    "article",
    { class: required ? "card required" : "card", tabindex: -1, "data-row": example.row },
    html(
      "header",
      {},
      html("label", {}, box, "Mark"),
      example.mustPass && tag("focus", "must-pass"),
      waiver && tag("focus", "waived"),
      badges,
      html("a", { class: "id", href: linkTo({ example: id }), title: `Link to ${id}` }, html("bdi", {}, id)),
    ),
    drawer.draw(example, width),
    waiver && html("p", { class: "hint" }, `Waived by ${waiver.owner} until ${waiver.expires}: ${waiver.reason}`),
    html(
      "footer",
      {},
      patternLinks(example),
      example.slices.map(({ name }) => html("a", { class: "slice", href: linkTo({ show: "all", slice: name }) }, name)),
    ),
  );
}
