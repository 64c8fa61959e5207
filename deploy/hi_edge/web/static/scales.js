// From values to pixels and back, and round values to label an axis with.

/** The pixel of each value in `range`. `valueAt` goes back. */
export function scale(range, pixels) {
  const [[from, to], [start, end]] = [range, pixels];
  const perUnit = (end - start) / (to - from);
  return Object.assign((value) => start + (value - from) * perUnit, {
    range, pixels,
    valueAt: (pixel) => from + (pixel - start) / perUnit,
    shows: (value) => from <= value && value <= to,
  });
}

export const clamp = (value, [a, b]) => Math.min(Math.max(value, Math.min(a, b)), Math.max(a, b));

export const counting = (first, last) =>
  Array.from({ length: Math.max(0, last - first + 1) }, (_, n) => first + n);

/** How many of the rising `values` lie at or below `value`. */
export function rank(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The least and the greatest of some values, leaving out gaps. */
export function extent(values) {
  const known = values.filter((value) => value != null);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

/** A range that holds all the values, with a little room at both ends. */
export function around(values) {
  const [low, high] = extent(values);
  const room = (high - low) / 16 || 1;
  return [low - room, high + room];
}

/** Up to about `most` ticks, whose step is 1, 2 or 5 times a power of ten. */
export function roundTicks([from, to], most) {
  const least = (to - from) / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= least);
  return counting(Math.ceil(from / step), Math.floor(to / step)).map((count) => {
    const at = +(count * step).toPrecision(12);
    const text = at && Math.abs(at) < 1e-4 ? at.toExponential() : String(at);
    return { at, lines: [text.replaceAll("-", "−")] };
  });
}
