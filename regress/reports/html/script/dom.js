// Building elements. Text only ever enters the page through here, as text nodes, so it is never read as markup.

// Characters that would hide or reorder what is around them. Tabs and line feeds show as they are.
const CONTROLS = /(?![\t\n]|\r\n)[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/gu;
const NUMBERS = new Intl.NumberFormat("en");

export const byId = (id) => document.getElementById(id);
export const number = (count) => NUMBERS.format(count);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const unicodeEscape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
export const visible = (text) => text.replace(CONTROLS, unicodeEscape);

/** By most of the letters: a sentence in Arabic may well open with a Latin name. */
export function directionOf(text) {
  const rightToLeft = text.match(RIGHT_TO_LEFT)?.length;
  return rightToLeft && 2 * rightToLeft > text.match(/\p{L}/gu)?.length ? "rtl" : "ltr";
}

/** Children may be nested in arrays. Those that are false, null or undefined are left out. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function download(name, type, content) {
  const url = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
