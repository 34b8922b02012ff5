// Examples as a CSV file.

import { changeText, changesOf, drawer } from "./data.js";

const COLUMNS = ["id", "changes", "patterns", "input", "gold", "old", "new", "old_confidence", "new_confidence"];
// A spreadsheet runs a cell that opens with one of these, unless an apostrophe comes first. Where the semicolon is the
// separator, it starts a cell too.
const FORMULA = /(^|;)(?=\s*[=+\-@＝＋－＠])/g;

const csvCell = (value) =>
  `"${String(value ?? "")
    .replace(FORMULA, "$1'")
    .replaceAll('"', '""')}"`;

export function csvFile(chosen) {
  const rows = chosen.map((example) => {
    const texts = drawer.asText(example.drawing);
    const changes = changesOf(example).map(changeText).join(" | ");
    const outputs = [texts.input, texts.gold, texts.old, texts.new];
    return [
      example.id,
      changes,
      example.patterns.join(" | "),
      ...outputs,
      example.oldConfidence,
      example.newConfidence,
    ];
  });
  // Without the byte-order mark, Excel does not read the file as UTF-8.
  return `\ufeff${[COLUMNS, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`;
}
