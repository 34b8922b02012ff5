// Free text: each output, with the words in which it differs from the nearest reference.

import { html } from "../dom.js";
import { markOf, signOf } from "../marks.js";
import { asWritten, frame, line, prose } from "./lines.js";

const outputText = (pieces) => pieces.map((piece) => (typeof piece === "string" ? piece : piece[1])).join("");

/** A word comes with the space before it. That space is part of the change only if the other side lacks it. */
function replacement(wanted, written) {
  const space = [wanted, written].every((text) => !text || /^ \S/.test(text)) ? " " : "";
  const [missing, added] = [wanted, written].map((text) => text.slice(space.length));
  return [space, missing && html("del", {}, missing), added && html("ins", {}, added)];
}

function diffLine(example, side) {
  const pieces = example.drawing[side];
  const mark = markOf(example.drawing.state, side);
  const content = pieces.map((piece) => (typeof piece === "string" ? piece : replacement(...piece)));
  const text = outputText(pieces);
  if (!text) return line(example, side, asWritten(text));
  return line(
    example,
    side,
    prose(text, html("span", { class: `diff mark-${mark}` }, content)),
    html("b", { class: `sign mark-${mark}` }, signOf(mark)),
  );
}

export const diffs = {
  legend: [
    ["broken", "broken"],
    ["fixed", "fixed"],
    ["plain", html("del", {}, "only in the reference")],
    ["plain", html("ins", {}, "only in the output")],
  ],
  asText: (drawing) => ({
    input: drawing.input,
    gold: drawing.references.join("\n"),
    old: outputText(drawing.old),
    new: outputText(drawing.new),
  }),
  draw: (example) =>
    frame(
      line(example, "input", prose(example.drawing.input)),
      example.drawing.references.map((reference) => line(example, "gold", prose(reference))),
      diffLine(example, "old"),
      diffLine(example, "new"),
    ),
};
