// The map: dots on a canvas, with names, axes and a tooltip over it.

import { allDots, ancestors, facts, levels } from "./data.js";
import { button, clamp, element, fill } from "./dom.js";
import { Labels } from "./labels.js";
import { View } from "./view.js";

const FAINT = "#e1e4e9";
/** The dots are drawn in this many rounds, so that no colour lies over all others. */
const ROUNDS = 6;
/** The haze under the dots is drawn this many times smaller, and blurred. */
const HAZE_SHRINK = 6;
/** The pixels within which a pointer finds a dot. */
const REACH = 14;
/** Beyond this zoom, the names of coarser groups give way to those of their parts. */
const HEADING_ZOOM = 1.8;

export class DotMap {
  view = new View(() => this.#redraw());
  #labels = new Labels();
  #haze = element("canvas.haze");
  #canvas = element("canvas");
  #ring = element("div.ring", { hidden: "" });
  #tip = element("div.tip", { role: "tooltip", hidden: "" });
  #frame = element("div.frame", {
    tabindex: 0,
    role: "application",
    "aria-label": "The map. Arrow keys move it, plus and minus zoom, and zero shows all.",
  });
  #scene;
  #isDue = false;

  /** `describe` gives the tooltip of a group and any dot. `onPick` takes a group, or none, and the event. */
  constructor({ describe, onPick }) {
    fill(this.#frame, this.#haze, this.#canvas, this.#ring, this.#labels.node);
    const tool = (label, sign, act) => button("", act, { "aria-label": label, title: label }, sign);
    const tools = element(
      "div.tools",
      {},
      tool("Zoom in", "+", () => this.view.zoomBy(1.6)),
      tool("Zoom out", "−", () => this.view.zoomBy(1 / 1.6)),
      tool("Show all", "⌂", () => this.view.reset()),
    );
    this.node = element("div.stage", {}, this.#frame, tools, this.#tip);
    this.view.attach(this.#frame, {
      onHover: (pixel) => this.#hover(pixel, describe),
      onClick: (pixel, event) => onPick(this.#find(pixel).group, event),
    });
    new ResizeObserver(() => {
      if (this.#frame.clientWidth === 0) return;
      this.view.size = [this.#frame.clientWidth, this.#frame.clientHeight];
      this.#labels.clear();
      this.#draw();
    }).observe(this.#frame);
  }

  /**
   * Shows a `level`, with the names of the `chosen` groups and then of the `named`, and the set of those
   * that are `lit`. `colorOf` gives a dot's colour, or none if it is faint.
   */
  show(scene) {
    const batches = new Map([[FAINT, { color: FAINT, dots: [] }]]);
    for (const dot of allDots) {
      const color = scene.colorOf(dot);
      const key = color ? `${dot % ROUNDS} ${color}` : FAINT;
      if (!batches.has(key)) batches.set(key, { color, dots: [] });
      batches.get(key).dots.push(dot);
    }
    const inOrder = [...batches].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, batch]) => batch);
    const nLit = allDots.length - batches.get(FAINT).dots.length;
    this.#scene = { ...scene, nLit, batches: inOrder };
    this.#hover(undefined);
    this.#redraw();
  }

  /** Brings most of the dots of some groups into sight. */
  reveal(groups) {
    const dots = groups.flatMap((group) => group.dots);
    const ovals = groups.map((group) => group.oval).filter(Boolean);
    if (dots.length + ovals.length === 0) return;
    const range = (values, axis) => {
      const ends = ovals.flatMap(([at, radii]) => [at[axis] - radii[axis], at[axis] + radii[axis]]);
      const sorted = [...dots.map((dot) => values[dot]), ...ends].sort((a, b) => a - b);
      const tail = Math.floor(dots.length / 12);
      return [sorted[tail], sorted.at(-1 - tail)];
    };
    this.view.fit([facts.x, facts.y].map(range));
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    const { size, zoom } = this.view;
    const { batches, nLit, hasHaze } = this.#scene;
    const radiusOf = (count) =>
      Math.min(6, clamp(0.2 * Math.sqrt((size[0] * size[1]) / count), 1, 4) * zoom ** 0.4);
    const radius = radiusOf(allDots.length);
    const context = this.#cleared(this.#canvas, devicePixelRatio);
    const haze = this.#cleared(this.#haze, 1 / HAZE_SHRINK);
    if (facts.axes) this.#drawGrid(context);
    context.globalAlpha = 0.8;
    // A few lit dots among many are drawn larger.
    const litRadius = Math.min(radiusOf(nLit), 1.6 * radius);
    for (const { color, dots } of batches) {
      this.#drawDots(context, dots, color, color === FAINT ? radius : litRadius);
      if (hasHaze && color !== FAINT) this.#drawDots(haze, dots, color, 2 * radius + 4);
    }
    this.#drawOvals(context);
    if (facts.axes) this.#drawAxes(context);
    this.#labels.place(this.#toName(), this.#scene, this.view);
    this.#frame.classList.toggle("zoomed", zoom > 1);
  }

  #cleared(canvas, density) {
    [canvas.width, canvas.height] = this.view.size.map((side) => Math.ceil(side * density));
    const context = canvas.getContext("2d");
    context.scale(canvas.width / this.view.size[0], canvas.height / this.view.size[1]);
    return context;
  }

  #drawDots(context, dots, color, radius) {
    const [[toX, toY], [width, height]] = [this.view.toPixels(), this.view.size];
    context.fillStyle = color;
    // Many small paths fill far faster than one large one.
    for (const dot of dots) {
      const [x, y] = [toX(facts.x[dot]), toY(facts.y[dot])];
      if (x < -radius || y < -radius || x > width + radius || y > height + radius) continue;
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    }
  }

  #drawOvals(context) {
    const [[toX, toY], [scaleX, scaleY]] = [this.view.toPixels(), this.view.scales()];
    const { level, lit } = this.#scene;
    for (const group of levels[level].groups.filter((group) => group.oval)) {
      const [[x, y], [across, up]] = group.oval;
      context.fillStyle = context.strokeStyle = lit.has(group) ? group.color : FAINT;
      context.beginPath();
      context.ellipse(toX(x), toY(y), scaleX * across, scaleY * up, 0, 0, 2 * Math.PI);
      context.globalAlpha = 0.16;
      context.fill();
      context.globalAlpha = 1;
      context.stroke();
    }
  }

  #drawGrid(context) {
    const [[toX, toY], [width, height]] = [this.view.toPixels(), this.view.size];
    context.fillStyle = "#eef0f3";
    for (const [at] of facts.ticks[0]) context.fillRect(Math.round(toX(at)), 0, 1, height);
    for (const [at] of facts.ticks[1]) context.fillRect(0, Math.round(toY(at)), width, 1);
  }

  #drawAxes(context) {
    const [[toX, toY], [width, height]] = [this.view.toPixels(), this.view.size];
    Object.assign(context, { globalAlpha: 1, fillStyle: "#565e69", strokeStyle: "#fff" });
    Object.assign(context, { lineWidth: 3, lineJoin: "round", font: "11px system-ui, sans-serif" });
    const write = (text, x, y, textAlign) => {
      context.textAlign = textAlign;
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    };
    let [right, above] = [0, height - 30];
    for (const [at, text] of facts.ticks[0]) {
      const half = context.measureText(text).width / 2;
      if (toX(at) - half < right + 8) continue;
      write(text, toX(at), height - 24, "center");
      right = toX(at) + half;
    }
    for (const [at, text] of facts.ticks[1]) {
      if (toY(at) > above - 14 || toY(at) < 32) continue;
      write(text, 8, toY(at) + 4, "left");
      above = toY(at);
    }
    context.font = "600 12px system-ui, sans-serif";
    if (facts.axes[0]) write(`${facts.axes[0]} →`, width / 2, height - 8, "center");
    if (facts.axes[1]) write(`↑ ${facts.axes[1]}`, 8, 18, "left");
  }

  /** The groups to name, the most important first. */
  #toName() {
    const { level, named, chosen } = this.#scene;
    const isWhole = named.length === levels[level].groups.length;
    const isFar =
      isWhole && chosen.length === 0 && named.length > 20 && this.view.zoom < HEADING_ZOOM;
    const headings = isFar ? new Set(named.flatMap((group) => ancestors(group).slice(-1))) : [];
    const bySize = (groups) => [...groups].sort((a, b) => b.size - a.size);
    return [...new Set([...chosen, ...bySize(headings), ...(isWhole ? bySize(named) : named)])];
  }

  /** The group at a pixel, and the dot if it is there by one. A lit dot goes before a nearer faint one. */
  #find(pixel) {
    const [toX, toY] = this.view.toPixels();
    const { groups, groupOf } = levels[this.#scene.level];
    const named = this.#labels.at(pixel);
    if (named) return { group: named };
    let [dot, least] = [undefined, 2 * REACH];
    for (const other of allDots) {
      const distance = Math.hypot(toX(facts.x[other]) - pixel[0], toY(facts.y[other]) - pixel[1]);
      if (distance > REACH) continue;
      const cost = distance + (this.#scene.colorOf(other) ? 0 : REACH / 2);
      if (cost < least) [dot, least] = [other, cost];
    }
    if (dot !== undefined) return { dot, group: groupOf[dot] };
    const [scaleX, scaleY] = this.view.scales();
    const depth = ({ oval: [[x, y], [across, up]] }) =>
      Math.hypot((toX(x) - pixel[0]) / (scaleX * across), (toY(y) - pixel[1]) / (scaleY * up));
    const around = groups.filter((group) => group.oval && depth(group) <= 1);
    return { group: around.sort((a, b) => depth(a) - depth(b))[0] };
  }

  #hover(pixel, describe) {
    const { dot, group } = pixel ? this.#find(pixel) : {};
    [this.#tip.hidden, this.#ring.hidden] = [!group, dot === undefined];
    this.#frame.classList.toggle("pointing", Boolean(group));
    if (!group) return;
    const [[toX, toY], [width, height]] = [this.view.toPixels(), this.view.size];
    if (dot !== undefined) {
      this.#ring.style.translate = `${toX(facts.x[dot])}px ${toY(facts.y[dot])}px`;
    }
    const { offsetWidth: w, offsetHeight: h } = fill(this.#tip, describe(group, dot));
    const left = pixel[0] + 16 + w < width ? pixel[0] + 16 : Math.max(0, pixel[0] - 16 - w);
    this.#tip.style.translate = `${left}px ${clamp(pixel[1] + 16, 0, height - h - 4)}px`;
  }
}
