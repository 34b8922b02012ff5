// Marked examples as a waivers file, and the dialog that asks who accepts them and why.

import { changeText, changesOf, data } from "./data.js";
import { byId, counted, download, number, unicodeEscape } from "./dom.js";

const DEFAULT_DAYS = 90;
const DAY = 24 * 60 * 60 * 1000;
// A JSON string is a YAML scalar, but for these, which YAML refuses or takes for line ends.
const NOT_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

const yamlText = (text) => JSON.stringify(text.toWellFormed()).replace(NOT_YAML, unicodeEscape);
const dateIn = (days) => new Date(Date.now() + days * DAY).toISOString().slice(0, 10);

function waiversFile(waivers) {
  const entries = waivers.map((waiver) => {
    const lines = ["example", "output", "flip", "reason", "owner"]
      .filter((key) => waiver[key])
      .map((key) => `${key}: ${yamlText(waiver[key])}`);
    return `  - ${[...lines, `expires: ${waiver.expires}`].join("\n    ")}\n`;
  });
  return `format: ${data.waiverFormat}\nwaivers:\n${entries.join("")}`;
}

export const canWaive = (example) => Boolean(example.fingerprint) && !example.waiver;

export function askForWaivers(chosen) {
  const waivable = chosen.filter(canWaive);
  const ids = new Set(waivable.map(({ id }) => id));
  // The download replaces the file that this run used, so it must keep what that file holds.
  const earlier = data.waivers.map(({ waiver }) => waiver).filter(({ example }) => !ids.has(example));
  const refused = chosen.length - waivable.length;
  byId("waiver-summary").textContent = [
    `${counted(waivable.length, "example")} to waive. A waiver holds only for this exact wrong output.`,
    refused && `Left out: ${number(refused)} marked but must-pass, already waived, or no worse than before.`,
    earlier.length && `The file also keeps this run's ${counted(earlier.length, "other waiver")}.`,
  ]
    .filter(Boolean)
    .join(" ");

  const dialog = byId("waiver-dialog");
  const { reason, owner, expires } = byId("waiver-form").elements;
  expires.min = dateIn(0);
  expires.value ||= dateIn(DEFAULT_DAYS);
  byId("waiver-cancel").onclick = () => dialog.close();
  byId("waiver-form").onsubmit = () => {
    const added = waivable.map((example) => ({
      example: example.id,
      output: example.fingerprint,
      flip: (example.patterns.length ? example.patterns : changesOf(example).map(changeText)).join(", "),
      reason: reason.value.trim(),
      owner: owner.value.trim(),
      expires: expires.value,
    }));
    download("waivers.yaml", "application/yaml", waiversFile([...earlier, ...added]));
  };
  dialog.showModal();
}
