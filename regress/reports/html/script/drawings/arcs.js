// Dependency trees: gold's, old's and new's over the same columns, and a table of the words that flipped.

import { counted, directionOf, html, svg, visible } from "../dom.js";
import { SIDES, markOf, signed, tag } from "../marks.js";
import { arcPaths, columns, measurer } from "./arc-layout.js";
import { frame, line } from "./lines.js";

const wordWidth = measurer("600 14px");
const labelWidth = measurer("600 11px");
const SMALLEST_SCALE = 0.8; // a diagram that would have to shrink more scrolls instead
const NAME_WIDTH = 110; // of a card's padding and the names of its lines

const hasFlipped = (state) => markOf(state, "gold") === "focus";

/** A long sentence opens at its first flip. That needs its size, so it waits until the diagram is laid out. */
const diagramsInView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting && target.isConnected) continue;
    diagramsInView.unobserve(target);
    const flip = target.querySelector(".mark-broken text") ?? target.querySelector(".mark-focus text");
    const [inner, outer] = [flip ?? target, target].map((node) => node.getBoundingClientRect());
    if (inner.right > outer.right || inner.left < outer.left)
      target.scrollLeft += inner.left - outer.left - outer.width / 2;
  }
});

function relationText(drawing, side, word) {
  const [heads, relations] = drawing[side];
  return signed(markOf(drawing.states[word], side), heads[word] >= 0 ? (relations[word] ?? "") : "no head");
}

function tree(drawing, side, { width, middles }) {
  const { base, paths } = arcPaths(drawing[side][0], middles);
  const height = base + 33;
  const byMark = Map.groupBy(drawing.words.keys(), (word) => markOf(drawing.states[word], side));
  const groups = [...byMark].map(([mark, words]) => {
    const joined = (part) => words.map((word) => paths[word]?.[part] ?? "").join("");
    const texts = words.map((word) => [
      svg("text", { class: "word", x: middles[word], y: base + 15 }, drawing.words[word]),
      svg("text", { class: "relation", x: middles[word], y: base + 29 }, relationText(drawing, side, word)),
    ]);
    const group = svg(
      "g",
      { class: `mark-${mark}` },
      svg("path", { class: "arc", d: joined("arc") }),
      svg("path", { class: "arrow", d: joined("arrow") }),
      texts,
    );
    return { group, flipped: hasFlipped(drawing.states[words[0]]) };
  });
  const flippedOnTop = groups.toSorted((a, b) => a.flipped - b.flipped).map(({ group }) => group);
  const label = `The ${side} tree of: ${drawing.words.join(" ")}`;
  return svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    flippedOnTop,
  );
}

function flipTable(drawing, flipped) {
  const { words, states } = drawing;
  const numbered = (word) =>
    html("span", { class: "numbered" }, html("bdi", {}, words[word]), html("sub", {}, `${word + 1}`));
  const cell = (word, side) => {
    const [heads, relations] = drawing[side];
    const head = heads[word] - 1;
    const content = head in words ? [" of ", numbered(head)] : head !== -1 && " with no head";
    return html("td", {}, tag(markOf(states[word], side), relations[word]), content);
  };
  const header = html(
    "tr",
    {},
    ["word", ...SIDES].map((name) => html("th", {}, name)),
  );
  const rows = flipped.map((word) =>
    html(
      "tr",
      {},
      html("td", {}, numbered(word)),
      SIDES.map((side) => cell(word, side)),
    ),
  );
  return html("table", { class: "texts" }, html("thead", {}, header), rows);
}

const treeText = ([heads, relations]) => heads.map((head, word) => `${head}:${relations[word]}`).join(" ");

export const arcs = {
  legend: [
    ["broken", "broken"],
    ["fixed", "fixed"],
    ["head-fixed", "right head, wrong label"],
    ["wrong", "wrong in both"],
  ],
  asText: ({ words, gold, old, new: fresh }) => ({
    input: words.join(" "),
    gold: treeText(gold),
    old: treeText(old),
    new: treeText(fresh),
  }),
  draw(example, room) {
    const { drawing } = example;
    const direction = directionOf(drawing.words.join(" "));
    const widths = drawing.words.map((text, word) =>
      Math.max(
        wordWidth(visible(text)),
        ...SIDES.map((side) => labelWidth(visible(relationText(drawing, side, word)))),
      ),
    );
    const layout = columns(widths, direction);
    const fits = SMALLEST_SCALE * layout.width + NAME_WIDTH <= room;
    const inOneRow = SIDES.length * (layout.width + NAME_WIDTH) <= room;
    const diagram = html(
      "div",
      {
        class: `diagram scrolls ${inOneRow ? "in-one-row" : fits ? "shrunk" : "long"}`,
        dir: fits ? "ltr" : direction,
        tabindex: 0,
      },
      frame(SIDES.map((side) => line(example, side, tree(drawing, side, layout)))),
    );
    if (!fits) diagramsInView.observe(diagram);
    const flipped = [...drawing.words.keys()].filter((word) => hasFlipped(drawing.states[word]));
    const summary = html("summary", {}, counted(flipped.length, "flipped arc"));
    return [
      !fits && html("p", { class: "sentence", dir: direction }, drawing.words.join(" ")),
      diagram,
      flipped.length > 0 &&
        html(
          "details",
          { open: fits ? undefined : "" },
          summary,
          html("div", { class: "scrolls" }, flipTable(drawing, flipped)),
        ),
    ];
  },
};
