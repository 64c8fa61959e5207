// A plot: it shows a figure as SVG, and answers the pointer. Its colours are in plot.css.
//
// A figure has an `x` axis and `rows` that share it. A row has a `y` axis and `marks`, and may have a
// `weight` in the height and a `heading`, or be `bare` of its axis. Marks `across` span all rows.
// A figure with `onZoom(range)` zooms only along x, and its owner then draws it anew.
// Any other keeps its zoom, and what the legend has hidden, for as long as it keeps its `subject`.

import { drawXAxis, drawYAxis, layOut } from "axes";
import { h, show } from "dom";
import { dragged, inside } from "dragging";
import { nearest } from "marks";
import { clamp, scale } from "scales";

const DEEPEST = 1e-4; // of a zoom: the share of the figure's range

const plots = new Map();

export function draw(element, figure) {
  if (!plots.has(element)) plots.set(element, new Plot(element));
  plots.get(element).take(figure);
}

/** Fit every plot to its element now, since printing waits for no observer. */
export const refit = () => plots.forEach((plot) => plot.refit());

const rectangle = ({ x: [left, right], y: [top, bottom] }) =>
  ({ x: left, y: top, width: right - left, height: bottom - top });

class Plot {
  view = {}; // the ranges that the reader has chosen
  hidden = new Set();

  constructor(element) {
    this.element = element;
    this.legend = h("div.legend");
    this.picture = h("g");
    this.overlay = h("g");
    this.svg = h("svg.sheet", { "aria-hidden": "true" }, this.picture, this.overlay);
    this.tip = h("div.tip", { hidden: true });
    element.append(this.legend, h("div.canvas", this.svg, this.tip));
    new ResizeObserver(() => this.refit()).observe(this.svg);

    const on = (type, handle) => this.svg.addEventListener(type, handle);
    on("pointerdown", (event) => this.press(event));
    on("pointermove", (event) => (this.drag ? this.pull(event) : this.point(this.placeOf(event))));
    on("pointerup", (event) => this.release(event));
    on("pointercancel", () => this.release());
    on("pointerleave", ({ pointerType }) => pointerType === "touch" || this.point());
    on("dblclick", () => this.reset());
    this.legend.addEventListener("click", (event) => this.toggle(event));
    addEventListener("pointerdown", ({ target }) => this.svg.contains(target) || this.point());
  }

  take(figure) {
    if (this.drag) {
      this.waiting = figure; // or the plot would move under the pointer
      return;
    }
    const other = figure.subject !== this.figure?.subject;
    if (other) this.hidden.clear();
    if (other || figure.onZoom) this.view = {};
    this.figure = this.element.figure = figure; // there, for the console and the tests
    this.paint();
  }

  refit() {
    const { width, height } = this.svg.getBoundingClientRect();
    if (width !== this.size?.width || height !== this.size.height) this.paint();
  }

  get named() {
    return this.figure.rows.flatMap((row) => row.marks).filter((mark) => mark.name);
  }

  shown(marks) {
    return marks.filter((mark) => !this.hidden.has(mark.name));
  }

  paint() {
    show(this.legend, this.named.map(({ name, tone, swatch }) =>
      h("button", { "data-name": name, "aria-pressed": String(!this.hidden.has(name)) },
        h(`svg.${tone}`, { viewBox: "-13 -8 26 16", "aria-hidden": "true" }, swatch()), name)));
    this.size = this.svg.getBoundingClientRect();
    if (!this.size.width) return;
    const { x, rows, top, floor } = (this.layout = layOut(this.figure, this.view, this.size));
    const drawn = (marks, y) => this.shown(marks).map((mark) =>
      h(`g.mark.${mark.tone ?? "plain"}`, { "data-id": mark.id }, mark.draw(x, y)));
    show(this.picture,
      h("rect.inner", rectangle({ x: x.pixels, y: [top, floor] })),
      drawn(this.figure.across ?? [], scale([0, 1], [floor, rows[0].y.pixels[0]])),
      drawXAxis(this.layout),
      rows.map((row) => {
        const box = rectangle({ x: x.pixels, y: [row.y.pixels[1], row.y.pixels[0]] });
        const clipped = { ...box, viewBox: Object.values(box).join(" ") };
        return [drawYAxis(row, x), h(row.bare ? "svg.area.bare" : "svg.area", clipped, drawn(row.marks, row.y))];
      }));
    this.point(this.pointer);
  }

  placeOf({ clientX, clientY }) {
    const { left, top } = this.svg.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** Say what is at the pointer, or with none, stop saying it. */
  point(pointer) {
    this.pointer = pointer;
    if (!this.layout) return;
    const { x, rows, top, floor, width } = this.layout;
    const row = pointer && rows.find(({ y }) => pointer.y <= y.pixels[0]);
    const found = row && nearest(this.shown(row.marks).filter((mark) => mark.tip).map((mark) => {
      const find = inside(pointer.x, x.pixels) && mark.find(x, row.y, pointer);
      return find && { ...find, mark };
    }));
    this.tip.hidden = !found;
    show(this.overlay, found?.at && h(`g.${found.mark.tone}`,
      h("path.hair", { d: `M${found.at.x} ${top}V${floor}` }),
      h("circle.found", { cx: found.at.x, cy: found.at.y, r: 4 })));
    if (!found) return;
    show(this.tip, found.mark.tip(found.index).map((text) => h("p", text)));
    const [at, { offsetWidth: wide, offsetHeight: tall }] = [found.at ?? pointer, this.tip];
    const left = at.x + 12 + wide > width ? at.x - 12 - wide : at.x + 12;
    this.tip.style.translate = `${Math.max(0, left)}px ${clamp(at.y - tall / 2, [0, floor - tall])}px`;
  }

  press(event) {
    if (event.button || !event.isPrimary || !this.layout) return;
    const { x, rows: [{ y }], top, floor } = this.layout;
    const from = this.placeOf(event);
    const scales = this.figure.onZoom ? { x } : { x, y };
    const area = { x: x.pixels, y: [top, floor] };
    this.drag = { before: this.view, to: (place) => dragged(scales, area, from, place, event.shiftKey) };
    this.svg.setPointerCapture(event.pointerId);
    this.point(from);
  }

  pull(event) {
    const asked = this.drag.to(this.placeOf(event));
    if (asked) this.point();
    if (asked?.box) {
      show(this.overlay, h("rect.box", rectangle(asked.box)));
    } else if (asked) {
      this.view = { ...this.drag.before, ...asked.view };
      this.paint();
    }
  }

  /** End a drag, which comes to nothing without the event that completes it. */
  release(event) {
    if (!this.drag) return;
    const { drag, waiting, view } = this;
    const asked = event && drag.to(this.placeOf(event));
    this.drag = this.waiting = undefined;
    this.view = drag.before;
    this.point(event && this.pointer);
    if (waiting) this.take(waiting);
    if (asked && this.allows(asked.view)) this.zoom({ ...this.view, ...asked.view });
    else if (view !== drag.before) this.paint();
  }

  allows(view) {
    const whole = { x: this.figure.x.range, y: this.figure.rows[0].y.range };
    return Object.entries(view).every(([axis, [from, to]]) =>
      to - from > Math.max(DEEPEST * (whole[axis][1] - whole[axis][0]), this.figure[axis]?.least ?? 0));
  }

  /** Undo a zoom. With none to undo, show the `whole` of an axis that has more than its range. */
  reset() {
    const zoomed = this.view.x || this.view.y;
    this.zoom(zoomed ? {} : { x: this.figure.x.whole });
  }

  zoom(view) {
    this.view = view;
    this.paint();
    this.figure.onZoom?.(view.x);
  }

  /** A click hides or shows a mark. A double click shows it alone, or all of them again. */
  toggle({ target, detail: clicks }) {
    const name = target.closest("button")?.dataset.name;
    if (!name) return;
    if (!this.hidden.delete(name)) this.hidden.add(name);
    if (clicks === 2) {
      const others = this.named.map((mark) => mark.name).filter((each) => each !== name);
      this.hidden = new Set(others.every((each) => this.hidden.has(each)) ? [] : others);
    }
    this.paint();
  }
}
