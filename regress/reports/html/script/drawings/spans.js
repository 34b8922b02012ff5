// Labelled spans, as boxes around their words. They nest, and wrap like the text.

import { html } from "../dom.js";
import { SIDES, markOf, tag } from "../marks.js";
import { asWritten, frame, line, prose, spaced } from "./lines.js";

/** The words, with `wrap(span, content)` in the place of each span. Spans come in the order that they open. */
function nested(words, all, wrap) {
  let next = 0;
  function between(from, to) {
    const pieces = [];
    let done = from;
    while (next < all.length && all[next][1] <= to) {
      const span = all[next++];
      pieces.push(...words.slice(done, span[0]), wrap(span, between(span[0], span[1])));
      done = span[1];
    }
    return [...pieces, ...words.slice(done, to)];
  }
  return between(0, words.length);
}

/** A chain of labels wraps between them. */
const breakable = (label) => label.split(/(?<=;)/).map((part) => [part, html("wbr", {})]);

function withLosses({ words, lost }) {
  const shown = [...words];
  for (const place of lost) shown[place] = html("span", { class: "mark-lost" }, words[place]);
  return shown;
}

function spanLine(example, side) {
  const { drawing } = example;
  if (typeof drawing[side] === "string") return line(example, side, asWritten(drawing[side]));
  const box = ([, , label, state], content) => {
    const mark = markOf(state, side);
    return html("span", { class: `span mark-${mark}` }, tag(mark, breakable(label)), spaced(content));
  };
  const pieces = nested(side === "new" ? withLosses(drawing) : drawing.words, drawing[side], box);
  return line(example, side, prose(drawing.words.join(" "), spaced(pieces)));
}

function bracketed(words, all) {
  if (typeof all === "string") return all;
  return nested(words, all, ([, , label], content) => `[${[label, ...content].join(" ")} ]`).join(" ");
}

export const spans = {
  legend: [
    ["lost", "broken"],
    ["spurious", "spurious: only new makes it"],
    ["replacing", "broken and spurious"],
    ["fixed", "fixed"],
    ["wrong", "wrong in both"],
  ],
  asText: ({ words, gold, old, new: fresh }) => ({
    input: words.join(" "),
    gold: bracketed(words, gold),
    old: bracketed(words, old),
    new: bracketed(words, fresh),
  }),
  draw: (example) => frame(SIDES.map((side) => spanLine(example, side))),
};
