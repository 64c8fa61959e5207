// What a drag does to a plot's ranges. Inside the plot it picks a box to zoom to, or pans with Shift.
// On an axis it pans that axis, or near an end of it, stretches it.

import { clamp } from "scales";

const LEAST_PX = 8;
const THIN_PX = 20; // a box that is thinner keeps the whole of that axis
const END = 0.1; // of an axis

const rising = (pair) => pair.sort((a, b) => a - b);

export const inside = (pixel, pixels) => clamp(pixel, pixels) === pixel;

const panned = (scale, from, to) => scale.pixels.map((pixel) => scale.valueAt(pixel + from - to));

function pulled(scale, from, to) {
  const length = Math.abs(scale.pixels[1] - scale.pixels[0]);
  const fixed = scale.pixels.find((pixel) => Math.abs(from - pixel) > (1 - END) * length);
  if (fixed === undefined) return panned(scale, from, to);
  const times = 1 / Math.max((to - fixed) / (from - fixed), END);
  return scale.pixels.map((pixel) => scale.valueAt(fixed + (pixel - fixed) * times));
}

/** The ranges that a drag asks for, with the `box` to show while it lasts, if it picks one.
 *
 * `scales` are those at its start, with no `y` if that is fixed. A click asks for nothing.
 */
export function dragged(scales, area, from, to, shift) {
  const far = (axis, least) => scales[axis] && Math.abs(to[axis] - from[axis]) >= least;
  if (!far("x", LEAST_PX) && !far("y", LEAST_PX)) return null;
  const ranges = (axes, how) => Object.fromEntries(
    axes.filter((axis) => scales[axis]).map((axis) => [axis, how(scales[axis], from[axis], to[axis])]));
  const along = ["x", "y"].filter((axis) => inside(from[axis], area[axis]));
  if (along.length < 2) return along.some((axis) => scales[axis]) ? { view: ranges(along, pulled) } : null;
  if (shift) return { view: ranges(along, panned) };
  const wide = along.filter((axis) => far(axis, THIN_PX));
  const axes = wide.length ? wide : along.filter((axis) => far(axis, LEAST_PX));
  const ends = (scale, ...pixels) => pixels.map((pixel) => clamp(pixel, scale.pixels));
  return {
    view: ranges(axes, (scale, ...pixels) => rising(ends(scale, ...pixels).map(scale.valueAt))),
    box: { ...area, ...ranges(axes, (...each) => rising(ends(...each))) },
  };
}
