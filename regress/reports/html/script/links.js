// Addresses such as `#show=broken&slice=label%3Dobj` and `#example=ID`. One without `=` is a section's anchor.

import { setFilters } from "./controls.js";
import { examples } from "./data.js";
import { byId, visible } from "./dom.js";
import { goTo, list } from "./list.js";
import { applyFilters } from "./review.js";

function openExample(id) {
  const row = examples.findIndex((example) => example.id === id);
  if (!list.rows.includes(row)) {
    setFilters({ show: "all" });
    applyFilters();
  }
  if (row >= 0) return goTo(list.rows.indexOf(row));
  byId("count").textContent = `This page does not hold the example ${visible(id)}`;
  return byId("examples").scrollIntoView();
}

function followAddress() {
  if (!location.hash.includes("=")) return;
  const filters = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (filters.example !== undefined) {
    openExample(filters.example);
  } else {
    setFilters(filters);
    applyFilters();
    byId("examples").scrollIntoView();
  }
}

export function startLinks() {
  addEventListener("hashchange", followAddress);
  // A link to the address that the page already has fires no event.
  addEventListener("click", (event) => {
    if (event.target.closest("a")?.hash === location.hash) followAddress();
  });
  followAddress();
}
