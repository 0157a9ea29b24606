// The names on the map. As on a map of the earth, the most important get room first, and more
// appear as one zooms in.

import { facts } from "./data.js";
import { clamp, element, fill } from "./dom.js";

const MAX_TRIED = 300;
/** The pixels that are kept clear around a name. Further out, few names leave the dots visible. */
const CLEARANCE = { near: 3, far: 9 };

/** About how far up and down a group reaches from its name, on the grid. */
function radiusOf({ anchor, dots, oval }) {
  const offsets = dots.map((dot) => Math.abs(facts.y[dot] - anchor[1])).sort((a, b) => a - b);
  return oval ? oval[1][1] : 3 * offsets[offsets.length >> 1];
}

export class Labels {
  node = element("div.labels", { "aria-hidden": "true" });
  #known = new Map();
  #placed = [];

  /** Places as many of `groups` as fit, the first first. Those above `level` are headings. */
  place(groups, { level, lit }, view) {
    const [[toX, toY], [width, height]] = [view.toPixels(), view.size];
    const spots = groups
      .filter((group) => group.anchor)
      .map((group) => ({ group, x: toX(group.anchor[0]), y: toY(group.anchor[1]) }))
      .filter(({ x, y }) => x >= 0 && x <= width && y >= 0 && y <= height)
      .slice(0, MAX_TRIED);
    for (const spot of spots) spot.label = this.#label(spot.group, spot.group.level < level);
    // New names are measured together, which takes one layout.
    const fresh = spots.map((spot) => spot.label).filter((label) => !label.size);
    this.node.append(...fresh.map((label) => label.node));
    for (const label of fresh) label.size = [label.node.offsetWidth, label.node.offsetHeight];

    const gap = view.zoom < 2 && spots.length > 20 ? CLEARANCE.far : CLEARANCE.near;
    this.#placed = [];
    for (const { group, label, x, y } of spots) {
      const [w, h] = label.size;
      const left = clamp(x - w / 2, 2, width - w - 2);
      const isFree = (top) =>
        this.#placed.every(
          (other) =>
            left > other.left + other.w + gap ||
            other.left > left + w + gap ||
            top > other.top + other.h + gap ||
            other.top > top + h + gap,
        );
      // A name would hide a small group, and so stands above or below it.
      const radius = label.radius * view.scales()[1];
      const beside = radius + h / 2 + 2;
      const shifts = radius < 1.2 * h ? [-beside, beside] : [0, -0.7 * h, 0.7 * h];
      const top = shifts.map((by) => clamp(y + by - h / 2, 2, height - h - 2)).find(isFree);
      if (top === undefined) continue;
      label.node.classList.toggle("faint", group.level === level && !lit.has(group));
      label.node.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
      this.#placed.push({ group, node: label.node, left, top, w, h });
    }
    fill(
      this.node,
      this.#placed.map((placed) => placed.node),
    );
  }

  /** The group whose name is at a pixel. */
  at([x, y]) {
    const holds = ({ left, top, w, h }) => x >= left && x <= left + w && y >= top && y <= top + h;
    return this.#placed.find(holds)?.group;
  }

  /** Forgets the sizes, which depend on the frame's width. */
  clear() {
    this.#known.clear();
  }

  #label(group, isHeading) {
    const key = `${group.level} ${group.number} ${isHeading}`;
    if (!this.#known.has(key)) {
      const number = !isHeading && element("b", {}, `${group.number} `);
      const tag = isHeading ? "span.heading" : "span";
      const node = element(tag, { "--color": group.color }, number, group.name);
      this.#known.set(key, { node, radius: radiusOf(group) });
    }
    return this.#known.get(key);
  }
}
