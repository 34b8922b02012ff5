// Which examples match the filters.

import { data, drawer, examples } from "./data.js";
import { marked } from "./marking.js";

const fold = (text) => text.normalize("NFC").toLowerCase();
const searchTexts = examples.map((example) =>
  fold([example.id, ...Object.values(drawer.asText(example.drawing)), ...example.patterns].join("\n")),
);

/** The kinds of change that each direction shows. Those that no example has are left out. */
export const directions = new Map([
  ["worse", { title: "Worse", kinds: data.worse }],
  ...Object.entries(data.kinds)
    .filter(
      ([kind]) =>
        kind === "broken" ||
        kind === "fixed" ||
        Object.values(data.counts[kind]).some((counts) => counts.some(Boolean)),
    )
    .map(([kind, title]) => [kind, { title, kinds: [kind] }]),
  ["all", { title: "All", kinds: Object.keys(data.kinds) }],
  ["marked", { title: "Marked", kinds: Object.keys(data.kinds) }],
]);

const bitsOf = (kinds) => kinds.reduce((bits, kind) => bits | (1 << Object.keys(data.kinds).indexOf(kind)), 0);

/** For each example, a bit for each kind of change that it has in this metric and, in a slice of parts, in those parts. */
function changeBits(wantedMetric, parts) {
  const bits = new Uint8Array(examples.length);
  for (const [kind, byMetric] of Object.entries(data.counts)) {
    const bit = bitsOf([kind]);
    for (const [metric, counts] of Object.entries(byMetric)) {
      if (wantedMetric && metric !== wantedMetric) continue;
      for (const row of parts ? (parts[kind]?.[metric] ?? []) : counts.keys()) {
        if (counts[row]) bits[row] |= bit;
      }
    }
  }
  return bits;
}

/** For each direction, the examples that pass the other filters too, in order. */
export function matching(filters) {
  const slice = data.slices.find(({ name }) => name === filters.slice);
  const bits = changeBits(filters.metric, slice?.parts);
  const query = fold(filters.q.trim());
  const rows = data.orders
    .find(({ name }) => name === filters.order)
    .rows.filter(
      (row) =>
        bits[row] &&
        (!slice?.rows || examples[row].slices.includes(slice)) &&
        (!filters.pattern || examples[row].patterns.includes(filters.pattern)) &&
        searchTexts[row].includes(query),
    );
  const found = new Map();
  for (const [name, { kinds }] of directions) {
    const wanted = bitsOf(kinds);
    const kept = rows.filter((row) => bits[row] & wanted && (name !== "marked" || marked.has(examples[row].id)));
    found.set(name, kept);
  }
  return found;
}
