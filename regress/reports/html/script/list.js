// The matching examples, a page at a time, with one of them current.

import { card } from "./cards.js";
import { examples } from "./data.js";
import { byId, html, number } from "./dom.js";

const PAGE_SIZE = 15;

export const list = { rows: [], first: 0, current: -1 };

export const currentCard = () => byId("cards").querySelector("[aria-current]");

function drawPage(first) {
  const cards = byId("cards");
  const rows = list.rows.slice(first, first + PAGE_SIZE);
  const width = cards.clientWidth;
  list.first = first;
  cards.replaceChildren(...rows.map((row) => card(examples[row], width)));
  if (!rows.length) {
    cards.append(
      html("p", { class: "empty" }, examples.length ? "No example matches these filters." : "No example flipped."),
    );
  }
  byId("pages").hidden = list.rows.length <= PAGE_SIZE;
  byId("page").textContent = `${number(first + 1)} to ${number(first + rows.length)} of ${number(list.rows.length)}`;
  byId("earlier").disabled = first === 0;
  byId("later").disabled = first + PAGE_SIZE >= list.rows.length;
}

export function showRows(rows) {
  Object.assign(list, { rows, current: -1 });
  drawPage(0);
}

export function setCurrent(place) {
  const first = place - (place % PAGE_SIZE);
  if (first !== list.first) drawPage(first);
  list.current = place;
  currentCard()?.removeAttribute("aria-current");
  byId("cards").children[place - first].setAttribute("aria-current", "true");
}

/** Make the example at this place in the list current, or the nearest one, and bring it into view. */
export function goTo(place) {
  if (!list.rows.length) return;
  setCurrent(Math.max(0, Math.min(place, list.rows.length - 1)));
  currentCard().focus({ preventScroll: true });
  currentCard().scrollIntoView({ block: "start" });
}

export const turnPage = (pages) => goTo(list.first + pages * PAGE_SIZE);
