// Corrections, as edits within the source sentence.

import { html } from "../dom.js";
import { markOf, tag } from "../marks.js";
import { asWritten, frame, line, prose, spaced } from "./lines.js";

const EDIT_NAMES = { broken: "lost", spurious: "spurious", replacing: "lost, spurious", fixed: "fixed" };

/** The source's words, with `replace(edit, words)` in the place of each edit. */
function withEdits(words, changes, replace) {
  let done = 0;
  const pieces = changes.flatMap((change) => {
    const [start, end] = change;
    const before = words.slice(done, start);
    done = end;
    return [...before, replace(change, words.slice(start, end).join(" "))];
  });
  return [...pieces, ...words.slice(done)];
}

function goldSite([, , corrections, state, kind], source) {
  const mark = markOf(state, "gold");
  const written = corrections.map((words) => words.join(" "));
  const choices = written.some(Boolean)
    ? written.map((text, place) => [place > 0 && " / ", html("ins", {}, text || "∅")])
    : [];
  return html(
    "span",
    { class: `edit mark-${mark}` },
    source && html("del", {}, source),
    choices,
    mark === "focus" && tag(mark, kind),
  );
}

function madeEdit([, , words, state], source, side) {
  const mark = markOf(state, side);
  const content = words
    ? [source && html("del", {}, source), words.length > 0 && html("ins", {}, words.join(" "))]
    : source;
  return html("span", { class: `edit mark-${mark}` }, content, mark !== "plain" && tag(mark, EDIT_NAMES[mark]));
}

function editedLine(example, side) {
  const { words, [side]: changes } = example.drawing;
  if (typeof changes === "string") return line(example, side, asWritten(changes));
  const pieces = withEdits(
    words,
    changes,
    side === "gold" ? goldSite : (change, source) => madeEdit(change, source, side),
  );
  return line(example, side, prose(words.join(" "), spaced(pieces)));
}

function correctedText(words, changes) {
  if (typeof changes === "string") return changes;
  const pieces = withEdits(words, changes, ([, , written], source) => written?.join(" ") ?? source);
  return pieces.filter(Boolean).join(" ");
}

export const edits = {
  legend: [
    ["broken", "lost: old made gold's edit, new does not"],
    ["spurious", "spurious: only new makes it"],
    ["fixed", "fixed"],
    ["wrong", "wrong in both"],
  ],
  asText: (drawing) => ({
    input: drawing.words.join(" "),
    gold: drawing.references.join("\n"),
    old: correctedText(drawing.words, drawing.old),
    new: correctedText(drawing.words, drawing.new),
  }),
  draw: (example) => frame(editedLine(example, "gold"), editedLine(example, "old"), editedLine(example, "new")),
};
