// Which part of the map is in sight, and the gestures and keys that change it.

import { facts } from "./data.js";
import { clamp } from "./dom.js";

const MAX_ZOOM = 60;
const MAX_FITTED_ZOOM = 6;
const GLIDE_MS = 350;
/** The pixels that a pointer may stray in a click. */
const SLACK = 5;
/** A wheel that turns this soon after the page has scrolled is still scrolling it. */
const SCROLL_MS = 300;

export class View {
  size = [1, 1];
  zoom = 1;
  center = facts.extent.map((length) => length / 2);
  #glide;

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** The pixels in a step of the grid at `zoom`. The axes are stretched to fill the frame, as far as they may be. */
  scales(zoom = this.zoom) {
    const margin = facts.axes ? 44 : 24;
    const fitting = this.size.map((side, at) => Math.max(1, side - 2 * margin) / facts.extent[at]);
    return fitting.map((scale) => zoom * Math.min(scale, facts.stretch * Math.min(...fitting)));
  }

  /** For each axis, the function from the grid to pixels. */
  toPixels() {
    const along = (scale, at) => (value) => this.size[at] / 2 + scale * (value - this.center[at]);
    return this.scales().map(along);
  }

  set(zoom, center) {
    cancelAnimationFrame(this.#glide);
    this.zoom = clamp(zoom, 1, MAX_ZOOM);
    // The further out, the less there is to pan to.
    const reach = Math.min(1, 1.5 * (1 - 1 / this.zoom)) / 2;
    const within = (value, at) => clamp(value / facts.extent[at], 0.5 - reach, 0.5 + reach);
    this.center = center.map((value, at) => within(value, at) * facts.extent[at]);
    this.onChange();
  }

  pan(pixels) {
    const moved = this.scales().map((scale, at) => this.center[at] - pixels[at] / scale);
    this.set(this.zoom, moved);
  }

  /** Zooms by `factor`, and keeps what is at `pixel` there. */
  zoomBy(factor, pixel = this.size.map((side) => side / 2)) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const [before, after] = [this.scales(), this.scales(zoom)];
    const shift = (at) => (pixel[at] - this.size[at] / 2) * (1 / before[at] - 1 / after[at]);
    this.set(zoom, [this.center[0] + shift(0), this.center[1] + shift(1)]);
  }

  /** Glides to a box, given as the low and high end on each axis. */
  fit(box) {
    const room = (scale, at) => (0.45 * this.size[at]) / (scale * (box[at][1] - box[at][0]));
    const middle = box.map(([low, high]) => (low + high) / 2);
    this.#glideTo(clamp(Math.min(...this.scales(1).map(room)), 1, MAX_FITTED_ZOOM), middle);
  }

  reset() {
    this.#glideTo(1, [facts.extent[0] / 2, facts.extent[1] / 2]);
  }

  #glideTo(zoom, center) {
    const [start, first, from] = [performance.now(), this.zoom, this.center];
    const isInstant = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const step = () => {
      const time = isInstant ? 1 : Math.min(1, (performance.now() - start) / GLIDE_MS);
      const mix = (a, b) => a + (b - a) * (1 - (1 - time) ** 3);
      this.set(1 / mix(1 / first, 1 / zoom), [mix(from[0], center[0]), mix(from[1], center[1])]);
      if (time < 1) this.#glide = requestAnimationFrame(step);
    };
    step();
  }

  /** Lets `frame` be dragged, pinched, and zoomed by the wheel and the keys. */
  attach(frame, { onHover, onClick }) {
    const pointers = new Map();
    let [travelled, scrolledAt] = [0, Number.NEGATIVE_INFINITY];
    const pixelOf = (event) => {
      const { left, top } = frame.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    frame.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      travelled = pointers.size > 0 ? SLACK : 0;
      pointers.set(event.pointerId, pixelOf(event));
      frame.setPointerCapture(event.pointerId);
    });
    frame.addEventListener("pointermove", (event) => {
      const [now, before] = [pixelOf(event), pointers.get(event.pointerId)];
      if (!before) return onHover(now);
      const other = [...pointers.values()].find((pixel) => pixel !== before);
      const from = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      pointers.set(event.pointerId, now);
      travelled += from(now, before);
      if (travelled < SLACK) return;
      onHover(undefined);
      if (other) this.zoomBy((from(now, other) + 1) / (from(before, other) + 1), other);
      else this.pan([now[0] - before[0], now[1] - before[1]]);
    });
    frame.addEventListener("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && travelled < SLACK) onClick(pixelOf(event), event);
    });
    frame.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
    frame.addEventListener("pointerleave", () => onHover(undefined));

    addEventListener("scroll", (event) => {
      scrolledAt = event.timeStamp;
    });
    const onWheel = (event) => {
      const isScrolling = event.timeStamp - scrolledAt < SCROLL_MS;
      if (!event.ctrlKey && (isScrolling || (this.zoom === 1 && event.deltaY > 0))) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      // A pinch on a touchpad comes as small turns with the control key.
      this.zoomBy(2 ** clamp(-pixels / (event.ctrlKey ? 80 : 300), -0.6, 0.6), pixelOf(event));
      onHover(undefined);
    };
    frame.addEventListener("wheel", onWheel, { passive: false });

    const keys = {
      ArrowLeft: () => this.pan([60, 0]),
      ArrowRight: () => this.pan([-60, 0]),
      ArrowUp: () => this.pan([0, 60]),
      ArrowDown: () => this.pan([0, -60]),
      "+": () => this.zoomBy(1.5),
      "=": () => this.zoomBy(1.5),
      "-": () => this.zoomBy(1 / 1.5),
      0: () => this.reset(),
    };
    frame.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    });
  }
}
