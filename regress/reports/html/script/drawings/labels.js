// A text, and the label that gold and each model give it.

import { html } from "../dom.js";
import { SIDES, markOf, tag } from "../marks.js";
import { line, prose } from "./lines.js";

export const labels = {
  legend: [
    ["broken", "broken"],
    ["fixed", "fixed"],
  ],
  asText: ({ texts, gold, old, new: fresh }) => ({ input: texts.join("\n"), gold, old, new: fresh }),
  draw(example) {
    const { drawing } = example;
    const answers = SIDES.map((side) =>
      line(example, side, tag(markOf(drawing.state, side), drawing[side] || "no label")),
    );
    return html(
      "div",
      { class: "labelled" },
      html(
        "div",
        {},
        drawing.texts.map((text) => prose(text)),
      ),
      html("div", { class: "answers" }, answers),
    );
  },
};
