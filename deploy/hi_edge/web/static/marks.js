// What a plot can show. A mark is its data, with
//   draw(x, y)           its SVG on those scales,
//   find(x, y, pointer)  what the pointer means by it: an `index` for `tip`, and how far `off` that is,
//   swatch()             its sample in the legend.
// Any mark may have a `name` for the legend, a `tone` from plot.css, and `tip(index)`, the lines
// that say what is pointed at. Values of `x` rise.

import { h } from "dom";
import { clamp, counting, rank } from "scales";

const REACH_PX = 20;
const DASHES = { dot: "3 3", dash: "9 7", long: "15 10", dashdot: "9 3 3 3" };
const SYMBOLS = {
  triangle: "M0-5.5 6 4.5H-6z",
  x: "M0-2.5 3-5.5 5.5-3 2.5 0 5.5 3 3 5.5 0 2.5-3 5.5-5.5 3-2.5 0-5.5-3-3-5.5z",
  star: "M0-7 1.7-2.3 6.7-2.2 2.7.9 4.1 5.7 0 2.9-4.1 5.7-2.7.9-6.7-2.2-1.7-2.3z",
  hexagon: "M0-6 5.2-3V3L0 6-5.2 3V-3z",
  diamond: "M0-6.5 6.5 0 0 6.5-6.5 0z",
  bowtie: "M-5-5 5 5V-5L-5 5z",
  cross: "M-2-6H2V-2H6V2H2V6H-2V2H-6V-2H-2z",
  hourglass: "M-5-5H5L-5 5H5z",
  square: "M-5-5H5V5H-5z",
  ring: "M0-5.5a5.5 5.5 0 1 0 .01 0zM0-4.2a4.2 4.2 0 1 1-.01 0z",
};

const pixel = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;

const stroke = ({ width = 1, dash, opacity }, d) =>
  h("path.stroke", { d, opacity, "stroke-width": width, "stroke-dasharray": DASHES[dash] });

const stroked = (mark) => ({ ...mark, swatch: () => stroke(mark, "M-13 0H13") });

/** Of several finds, the one that is least off. */
export const nearest = (finds) =>
  finds.reduce((best, each) => (each && !(best?.off <= each.off) ? each : best), undefined);

const within = (values, [from, to]) => counting(rank(values, from), rank(values, to) - 1);

const inReach = (mark, x, pointer) =>
  within(mark.x, [-REACH_PX, REACH_PX].map((by) => x.valueAt(pointer.x + by)))
    .filter((index) => x.shows(mark.x[index]));

const findPoint = (mark) => (x, y, pointer) =>
  nearest(inReach(mark, x, pointer).filter((index) => mark.y[index] != null).map((index) => {
    const at = { x: x(mark.x[index]), y: clamp(y(mark.y[index]), y.pixels) };
    return { index, at, off: Math.hypot(at.x - pointer.x, at.y - pointer.y) };
  }));

/** A line through `x` and `y`, broken where `y` is null. It may be shaded down or up to `fillTo`. */
export function line(mark) {
  const draw = (x, y) => {
    // With the neighbours on either side, so that the line runs to the edges.
    const shown = counting(Math.max(0, rank(mark.x, x.range[0]) - 1), rank(mark.x, x.range[1]))
      .filter((index) => mark.y[index] != null);
    const place = (index, values = mark.y) => pixel(x(mark.x[index]), y(values[index]));
    const begins = (index) => index === shown[0] || mark.y[index - 1] == null;
    const path = shown.map((index) => `${begins(index) ? "M" : "L"}${place(index)}`).join("");
    // A value between two gaps has no line to show it.
    const dots = shown.filter((index) => mark.dotted || (mark.y[index - 1] ?? mark.y[index + 1]) == null);
    return [
      mark.fillTo &&
        h("path.wash", { d: path + shown.map((index) => `L${place(index, mark.fillTo)}`).reverse().join("") }),
      stroke(mark, path),
      h("path.dots", { d: dots.map((index) => `M${place(index)}h0`).join(""), opacity: mark.opacity }),
    ];
  };
  return { ...stroked(mark), draw, find: findPoint(mark) };
}

/** A line up from 0 to each `y`. */
export const stems = (mark) => ({
  ...stroked(mark),
  draw: (x, y) => stroke(mark, mark.x.map((at, index) => `M${pixel(x(at), y(0))}V${y(mark.y[index])}`).join("")),
  find: findPoint(mark),
});

/** A line from top to bottom at each `x`, with as many of its `labels` as have room. */
export const uprights = (mark) => ({
  ...stroked(mark),
  draw(x, { pixels: [bottom, top] }) {
    const places = mark.x.map(x);
    const every = Math.ceil(26 / (places[1] - places[0])) || 1;
    return [
      stroke(mark, mark.x.filter(x.shows).map((at) => `M${pixel(x(at), bottom)}V${top}`).join("")),
      mark.labels?.map((label, index) =>
        index % every === 0 && h("text", { x: places[index] + 3, y: top + 12 }, label)),
    ];
  },
  // It yields to a peak that stands on it.
  find: (x, _, pointer) => nearest(inReach(mark, x, pointer).map((index) => {
    const at = { x: x(mark.x[index]), y: pointer.y };
    return { index, at, off: REACH_PX + Math.abs(at.x - pointer.x) };
  })),
});

/** A level line at `y` with a `label`, which holds `from` some x on, or always. */
export const limit = (mark) => ({
  ...mark,
  draw(x, y) {
    const start = Math.max(x.pixels[0], x(mark.from ?? -Infinity));
    return start < x.pixels[1] && [
      stroke({ dash: "dash" }, `M${pixel(start, y(mark.y))}H${x.pixels[1]}`),
      h("text.toned", { x: start + 3, y: y(mark.y) - 4 }, mark.label),
    ];
  },
});

/** Shaded `stretches`, each with a `start`, an `end` and a `label` that is shown if it fits. */
export const bands = (mark) => ({
  ...mark,
  draw: (x, { pixels: [bottom, top] }) => mark.stretches.map(({ start, end, label }) => {
    const [left, right] = [start, end].map((at) => clamp(x(at), x.pixels));
    return right > left && [
      h("rect.shade", { x: left, y: top, width: right - left, height: bottom - top }),
      right - left > 80 && h("text.middle", { x: (left + right) / 2, y: bottom - 9 }, label),
    ];
  }),
  find(x, _, pointer) {
    const index = mark.stretches.findIndex(({ start, end }) => x(start) <= pointer.x && pointer.x <= x(end));
    return index >= 0 && { index, off: REACH_PX };
  },
});

/** A `symbol` at each `x` and `y`. */
export function symbols(mark) {
  const shape = (transform) => h("path.symbol", { d: SYMBOLS[mark.symbol], transform });
  return {
    ...mark,
    draw: (x, y) => mark.x.map((at, index) => x.shows(at) && shape(`translate(${pixel(x(at), y(mark.y[index]))})`)),
    find: findPoint(mark),
    swatch: () => shape(),
  };
}
