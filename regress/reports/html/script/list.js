// The matching examples, a page at a time, with one of them current.

import { card } from "./cards.js";
import { examples } from "./data.js";
import { byId, html, number } from "./dom.js";

const PAGE_SIZE = 15;
const DRAWING_TIME = 3; // milliseconds
const PAUSE = 20;

export const list = { rows: [], first: 0, current: -1 };

export const currentCard = () => byId("cards").querySelector("[aria-current]");

let waiting = []; // the rows of this page that have no card yet
let width = 0;
let nextTurn;

/** Long trees are slow to draw. So a few cards go in at a time, and the page is painted and takes keys in between. */
function drawWaiting(milliseconds) {
  const cards = byId("cards");
  const deadline = performance.now() + milliseconds;
  while (waiting.length && performance.now() <= deadline) cards.append(card(examples[waiting.shift()], width));
  cards.setAttribute("aria-busy", waiting.length > 0);
  clearTimeout(nextTurn);
  if (waiting.length) nextTurn = setTimeout(drawWaiting, PAUSE, DRAWING_TIME);
}

export const finishPage = () => drawWaiting(Infinity);

function drawPage(first) {
  const cards = byId("cards");
  const rows = list.rows.slice(first, first + PAGE_SIZE);
  list.first = first;
  waiting = [...rows];
  width = cards.clientWidth;
  cards.replaceChildren();
  drawWaiting(DRAWING_TIME);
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
  finishPage();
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
