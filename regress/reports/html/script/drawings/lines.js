// The frame that every drawing shares: named lines, one under the other.

import { directionOf, html } from "../dom.js";
import { tag } from "../marks.js";

export const frame = (...lines) => html("div", { class: "lines" }, lines);

/** A line under its name. Old's and new's also say how sure the model was, and whether its output is invalid. */
export function line(example, name, content, sign) {
  const confidence = example[`${name}Confidence`];
  return html(
    "div",
    { class: `line ${name}` },
    html(
      "div",
      { class: "name" },
      name,
      sign,
      confidence !== undefined &&
        html("small", { title: "The model's confidence", dir: "ltr" }, `${Math.floor(1000 * confidence) / 10}% sure`),
      example[`${name}Invalid`] && tag(name === "new" ? "broken" : "was-wrong", "invalid"),
    ),
    content,
  );
}

/** Running text. `content` is `text` with marks in it. */
export const prose = (text, content = text) => html("div", { class: "prose", dir: directionOf(text) }, content);

/** An output that cannot be drawn. */
export const asWritten = (text) =>
  text.trim()
    ? html("div", { class: "prose raw", dir: "auto" }, text)
    : html("div", { class: "prose nothing" }, "no output");

export const spaced = (pieces) => pieces.flatMap((piece, place) => (place ? [" ", piece] : [piece]));
