// The examples section: what happens when the reviewer filters, marks or exports.

import { buildControls, changedFilters, form, readFilters, setFilters, showCounts } from "./controls.js";
import { csvFile } from "./csv.js";
import { drawer, examples } from "./data.js";
import { byId, counted, download, number } from "./dom.js";
import { matching } from "./filtering.js";
import { list, setCurrent, showRows, turnPage } from "./list.js";
import { marked, saveMarks } from "./marking.js";
import { tag } from "./marks.js";
import { askForWaivers, canWaive } from "./waivers.js";

const markedExamples = () => examples.filter(({ id }) => marked.has(id));

function showActions() {
  const chosen = markedExamples();
  const waivable = chosen.filter(canWaive).length;
  byId("count").textContent = counted(list.rows.length, "example");
  byId("clear").hidden = !changedFilters().length;
  byId("unmark").hidden = !chosen.length;
  byId("csv").textContent = chosen.length ? `CSV of ${number(chosen.length)} marked` : "CSV of these";
  byId("csv").disabled = !chosen.length && !list.rows.length;
  byId("waive").textContent = waivable ? `Waive ${number(waivable)} marked…` : "Waive marked…";
  byId("waive").disabled = !waivable;
}

export function applyFilters() {
  const filters = readFilters();
  const found = matching(filters);
  showCounts(found);
  showRows(found.get(filters.show));
  showActions();
}

function filtersChanged() {
  applyFilters();
  history.replaceState(null, "", `#${new URLSearchParams(changedFilters()).toString() || "examples"}`);
}

/** The list stays as it is, so that an example does not vanish from under the reviewer. */
function marksChanged() {
  saveMarks();
  showCounts(matching(readFilters()));
  showActions();
}

export function startReview() {
  const cards = byId("cards");
  const rowOf = (event) => Number(event.target.closest(".card")?.dataset.row);
  buildControls();
  setFilters({});
  byId("legend").append(...drawer.legend.map(([mark, meaning]) => tag(mark, meaning)));
  byId("review").hidden = false;

  form.addEventListener("input", filtersChanged);
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => {
    setFilters({});
    filtersChanged();
  });
  byId("earlier").addEventListener("click", () => turnPage(-1));
  byId("later").addEventListener("click", () => turnPage(1));
  cards.addEventListener("focusin", (event) => setCurrent(list.rows.indexOf(rowOf(event))));
  cards.addEventListener("change", (event) => {
    marked[event.target.checked ? "add" : "delete"](examples[rowOf(event)].id);
    marksChanged();
  });
  byId("unmark").addEventListener("click", () => {
    marked.clear();
    for (const box of cards.querySelectorAll("input")) box.checked = false;
    marksChanged();
  });
  byId("csv").addEventListener("click", () => {
    const chosen = marked.size ? markedExamples() : list.rows.map((row) => examples[row]);
    download("flips.csv", "text/csv", csvFile(chosen));
  });
  byId("waive").addEventListener("click", () => askForWaivers(markedExamples()));
}
