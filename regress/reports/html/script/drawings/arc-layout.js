// Where the words and arcs of a dependency tree go.

const LEVEL_HEIGHT = 8;
const MAX_HEIGHT = 110;
const ARROW = 5;
const WORD_GAP = 10;

const ruler = document.createElement("canvas").getContext("2d");

/** A function from a text to its width in this size and weight of the page's font. */
export function measurer(style) {
  const font = `${style} ${getComputedStyle(document.body).fontFamily}`;
  const widths = new Map();
  return (text) => {
    if (!widths.has(text)) {
      ruler.font = font;
      widths.set(text, ruler.measureText(text).width);
    }
    return widths.get(text);
  };
}

/** The middle of each word's column, and the width of them all. */
export function columns(widths, direction) {
  let width = 0;
  const middles = widths.map((own) => {
    width += own + WORD_GAP;
    return width - (own + WORD_GAP) / 2;
  });
  return { width: Math.ceil(width), middles: direction === "rtl" ? middles.map((middle) => width - middle) : middles };
}

/** Each arc goes one level above the shorter ones that it overlaps. Cycles and crossings need no special care. */
function arcLevels(links) {
  const highest = [];
  const levels = new Map();
  for (const { word, head } of links.toSorted((a, b) => Math.abs(a.word - a.head) - Math.abs(b.word - b.head))) {
    const [from, to] = [Math.min(word, head), Math.max(word, head)];
    let level = 1;
    for (let gap = from; gap < to; gap++) level = Math.max(level, (highest[gap] ?? 0) + 1);
    for (let gap = from; gap < to; gap++) highest[gap] = level;
    levels.set(word, level);
  }
  return levels;
}

/** The paths of each word's arc and arrowhead, which end at `base`. A word with no usable head has none. */
export function arcPaths(heads, middles) {
  const links = middles.map((_, word) => ({ word, head: heads[word] - 1 })).filter(({ head }) => head in middles);
  const levels = arcLevels(links);
  const top = Math.max(0, ...levels.values());
  const step = Math.min(LEVEL_HEIGHT, MAX_HEIGHT / top);
  const base = Math.round(top * step + ARROW + 8);
  const paths = middles.map((x, word) => {
    const arrow = `M${x} ${base}l-3 ${-ARROW}h6z`;
    if (heads[word] === 0) return { arc: `M${x} 1V${base - ARROW}`, arrow };
    if (!levels.has(word)) return null;
    const level = levels.get(word);
    const way = Math.sign(x - middles[heads[word] - 1]) || 1;
    // Higher arcs leave nearer the middle of their head, so that they do not cross the lower ones.
    const from = middles[heads[word] - 1] + way * Math.max(4, 11 - 2 * level) * (heads[word] - 1 === word ? -1 : 1);
    const y = base - ARROW - 2 - level * step;
    const bend = Math.min(12, Math.abs(x - from) / 2, base - ARROW - y);
    const arc = `M${from} ${base}V${y + bend}q0 ${-bend} ${way * bend} ${-bend}H${x - way * bend}q${way * bend} 0 ${way * bend} ${bend}V${base - ARROW}`;
    return { arc, arrow };
  });
  return { base, paths };
}
