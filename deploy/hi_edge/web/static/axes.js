// Where a figure's rows lie, and the axes around them.
//
// An axis has a `range`, and may have a `title`, a `grid`, and `ticks(range, lengthPx)` of its own.
// The x axis may state its `startPx`, the `least` that a zoom may span, and the `whole` of its data.

import { h } from "dom";
import { clamp, roundTicks, scale } from "scales";

const MARGIN = { right: 14, top: 8, bottom: 40 };
const HEADING_PX = 34;
const LETTER_PX = 7.6;

const ticksOf = (axis, range, lengthPx, eachPx) =>
  axis.ticks?.(range, lengthPx) ?? roundTicks(range, clamp(lengthPx / eachPx, [4, 9]) + 1);

/** The scales and ticks of a figure in a box of that size. `view` overrides the figure's ranges. */
export function layOut(figure, view, { width, height }) {
  const floor = height - MARGIN.bottom;
  const headings = figure.rows.filter((row) => row.heading).length;
  const weights = figure.rows.reduce((sum, { weight = 1 }) => sum + weight, 0);
  const perWeight = (floor - MARGIN.top - headings * HEADING_PX) / weights;
  let bottom = MARGIN.top;
  const rows = figure.rows.map((row) => {
    const top = bottom + (row.heading ? HEADING_PX : 0);
    bottom = top + (row.weight ?? 1) * perWeight;
    const range = view.y ?? row.y.range;
    const ticks = row.bare ? [] : ticksOf(row.y, range, bottom - top, 40);
    return { ...row, axis: row.y, y: scale(range, [bottom, top]), ticks };
  });
  const needed = rows.flatMap(({ axis, ticks }) =>
    ticks.map(({ lines: [text] }) => (axis.title ? 30 : 8) + LETTER_PX * text.length));
  const pixels = [figure.x.startPx ?? Math.round(Math.max(...needed)), width - MARGIN.right];
  const range = view.x ?? figure.x.range;
  const ticks = ticksOf(figure.x, range, pixels[1] - pixels[0], 80);
  return { axis: figure.x, x: scale(range, pixels), ticks, rows, top: MARGIN.top, floor, width };
}

const crisp = (pixel) => Math.round(pixel - 0.5) + 0.5;

const rules = (paths) => h("path.rule", { d: paths.join("") });

export function drawXAxis({ axis, x, ticks, top, floor, width }) {
  const [left, right] = x.pixels;
  const labels = ticks
    .filter(({ at, lines }) => lines.every((text) => x(at) + (LETTER_PX * text.length) / 2 <= width + 2))
    .map(({ at, lines }) =>
      h("text.tick", lines.map((text, n) => h("tspan", { x: x(at), y: floor + 18 + 16 * n }, text))));
  return h("g.x-axis.middle",
    rules([
      `M${left} ${crisp(floor)}H${right}`,
      ...ticks.map(({ at }) => `M${crisp(x(at))} ${floor + 5}V${axis.grid ? top : floor}`),
    ]),
    labels,
    axis.title && h("text.title", { x: (left + right) / 2, y: floor + 36 }, axis.title));
}

export function drawYAxis({ axis, y, ticks, heading, bare }, { pixels: [left, right] }) {
  const [bottom, top] = y.pixels;
  return !bare && h("g.y-axis",
    rules([
      `M${crisp(left)} ${top}V${bottom}`,
      ...ticks.map(({ at }) => `M${left - 3} ${crisp(y(at))}H${axis.grid ? right : left}`),
    ]),
    ticks.map(({ at, lines }) => h("text.tick", { x: left - 6, y: y(at) + 4 }, lines)),
    heading && h("text.heading", { x: left, y: top - 7 }, heading),
    axis.title && h("text.title.middle", { transform: `translate(13 ${(top + bottom) / 2}) rotate(-90)` }, axis.title));
}
