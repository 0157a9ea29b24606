// A column within some groups: its colours on the map, and its figures and spread in the panel.

import { allDots, GREY } from "./data.js";
import { element, paged } from "./dom.js";

const LEVEL_COLORS =
  "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #7a5cc6 #b5a800 #8c564b #17a5b3 #4a4f57".split(
    " ",
  );
/** The effect, in standard deviations, from which a figure is marked, as on the cards. */
const NOTABLE = 0.3;

/** The colour of a band. Ordered bands run from light to dark, and a blank is grey. */
export function bandColor({ bands, isOrdered }, band) {
  if (band === bands.length) return GREY;
  if (!isOrdered || bands.length <= 2) return LEVEL_COLORS[band];
  const share = band / (bands.length - 1);
  return `oklch(${0.83 - 0.5 * share} 0.15 ${100 + 200 * share})`;
}

/** The share of `dots` in each band, and last that of the blanks. */
function sharesOf({ bands, codes }, dots) {
  const shares = new Array(bands.length + 1).fill(0);
  for (const dot of dots) shares[codes[dot]] += 1 / dots.length;
  return shares;
}

function overallShares(column) {
  column.shares ??= sharesOf(column, allDots);
  return column.shares;
}

/** The bands that have any dots, with their names. */
export function bandsOf(column) {
  const all = [...column.bands, "(blank)"].map((name, band) => ({ name, band }));
  return all.filter(({ band }) => overallShares(column)[band] > 0);
}

/** A group's figure in a column, marked if it is high or low. Only some levels have figures. */
export function figureOf(group, column) {
  const [text, effect] = group.figures?.[column.at] ?? [""];
  const mark = effect >= NOTABLE ? "\u00a0▲" : effect <= -NOTABLE ? "\u00a0▼" : "";
  return text && text + (column.isOrdered === false ? "" : mark);
}

/** One bar, divided as the dots of a group are among the bands. */
export function stack(column, dots) {
  const shares = sharesOf(column, dots);
  const part = ({ name, band }) =>
    element("i", {
      "--share": shares[band],
      "--color": bandColor(column, band),
      title: `${name}: ${Math.round(100 * shares[band])}%`,
    });
  return element("span.stack", {}, bandsOf(column).map(part));
}

/** Bars for each band, one for each of `sides`, which have `shares`, a `color` and a `name`. */
function histogram(column, sides) {
  const highest = Math.max(...sides.flatMap((side) => side.shares));
  const bands = bandsOf(column);
  const bars = ({ name, band }) => {
    const told = sides.map((side) => `${side.name}: ${Math.round(100 * side.shares[band])}%`);
    const bar = (side) =>
      element("i", { "--share": side.shares[band] / highest, "--color": side.color });
    const label = [name, ...told].join("\n");
    return element("span", { title: label, role: "img", "aria-label": label }, sides.map(bar));
  };
  const named = bands.length <= 4 ? bands : [bands[0], bands.at(-1)];
  const tag = bands.length <= 4 ? "div.bands.each" : "div.bands";
  const caption = named.map(({ name }) => element("span", {}, name));
  return [element("div.histogram", {}, bands.map(bars)), element(tag, {}, caption)];
}

/** The colours of two groups, which are changed if they could not be told apart. */
export function pairColors([group, other]) {
  return other ? LEVEL_COLORS.slice(0, 2) : [group.color, "#cfd4db"];
}

/** Sets a group against another, or against all rows, with the columns that differ most first. */
export function contrast(columns, [group, other]) {
  const colors = pairColors([group, other]);
  const hasDots = [group, other].every((side) => !side || side.dots.length > 0);
  const effect = (side, column) => side?.figures?.[column.at]?.[1] ?? 0;
  const line = (column) => {
    const side = (own, at) => ({
      name: own?.name ?? "All rows",
      color: colors[at],
      text: own ? figureOf(own, column) : column.all,
      shares: column.codes && (own ? sharesOf(column, own.dots) : overallShares(column)),
    });
    const [a, b] = [group, other].map(side);
    const isDrawn = hasDots && Boolean(column.codes);
    // The total variation distance is at most 1, which an effect of about 3 matches.
    const gap = isDrawn
      ? a.shares.reduce((sum, share, band) => sum + Math.abs(share - b.shares[band]) / 2, 0)
      : Math.abs(effect(group, column) - effect(other, column)) / 3;
    return { column, sides: [a, b], isDrawn, rank: gap + (column.isProfiled ? 10 : 0) };
  };
  const lines = columns.map(line).filter(({ isDrawn, sides }) => isDrawn || sides[0].text);
  if (lines.length === 0) return undefined;
  lines.sort((a, b) => b.rank - a.rank);
  const key = (side) => element("span.key", { "--color": side.color }, side.text);
  return paged("ul.contrast", lines, 8, ({ column, sides, isDrawn }) => [
    element("p", {}, element("b", {}, column.name), sides[0].text && sides.map(key)),
    isDrawn && histogram(column, sides),
  ]);
}
