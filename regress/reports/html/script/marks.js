// How a part looks on the gold, old and new lines, for each state that `drawings/base.py` and `arcs.py` can give it.
// Red and green are kept for new's line, and every mark that matters has a sign too.

import { html } from "./dom.js";

const LOOKS = {
  k: { gold: "plain", old: "plain", new: "plain" },
  w: { gold: "plain", old: "wrong", new: "wrong" },
  b: { gold: "focus", old: "was-right", new: "broken" },
  f: { gold: "focus", old: "was-wrong", new: "fixed" },
  B: { gold: "focus", old: "head-was-right", new: "broken" },
  F: { gold: "focus", old: "was-wrong", new: "head-fixed" },
  s: { new: "spurious" },
  r: { new: "replacing" },
  d: { old: "was-wrong" },
  ".": { gold: "unscored", old: "unscored", new: "unscored" },
};

const SIGNS = {
  "was-right": "✓",
  "was-wrong": "✕",
  "head-was-right": "½",
  "head-fixed": "½",
  broken: "✕",
  fixed: "✓",
  spurious: "+",
  replacing: "✕+",
  wrong: "≠",
};

export const SIDES = ["gold", "old", "new"];
export const markOf = (state, side) => LOOKS[state][side];
export const signOf = (mark) => SIGNS[mark] ?? "";
export const signed = (mark, text) => `${signOf(mark)} ${text}`.trim();

/** A small label in the look of a mark. */
export const tag = (mark, text) =>
  html("span", { class: `tag mark-${mark}`, dir: "ltr" }, signOf(mark), text && html("bdi", {}, text));
