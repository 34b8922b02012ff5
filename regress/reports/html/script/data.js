// The examples, as `examples.py` wrote them into the page.

import { byId } from "./dom.js";
import { arcs } from "./drawings/arcs.js";
import { diffs } from "./drawings/diffs.js";
import { edits } from "./drawings/edits.js";
import { labels } from "./drawings/labels.js";
import { spans } from "./drawings/spans.js";

export const data = JSON.parse(byId("data").textContent);

/** Has `draw(example, width)`, `asText(drawing)` for search and CSV, and the `legend` of its marks. */
export const drawer = { arcs, diffs, edits, labels, spans }[data.drawing];

const waiverOf = new Map(
  data.waivers.filter(({ status }) => status === "active").map(({ waiver }) => [waiver.example, waiver]),
);

export const examples = data.examples;
examples.forEach((example, row) => {
  example.row = row;
  example.slices = [];
  example.waiver = waiverOf.get(example.id);
});
for (const slice of data.slices) {
  for (const row of slice.rows ?? []) examples[row].slices.push(slice);
}

/** Each kind of change that an example has, with its count in each metric. */
export function changesOf(example) {
  return Object.entries(data.counts)
    .map(([kind, byMetric]) => ({
      kind,
      metrics: Object.entries(byMetric)
        .map(([metric, counts]) => ({ metric, count: counts[example.row] }))
        .filter(({ count }) => count),
    }))
    .filter(({ metrics }) => metrics.length);
}

/** Such as "Broken: las 2, lcm". */
export function changeText({ kind, metrics }) {
  if (kind === "invalid") return data.kinds[kind];
  const counts = metrics.map(({ metric, count }) => (data.levels[metric] === "part" ? `${metric} ${count}` : metric));
  return `${data.kinds[kind]}: ${counts.join(", ")}`;
}
