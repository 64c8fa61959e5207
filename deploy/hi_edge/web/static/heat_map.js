// A mark of coloured cells, drawn as one image.

import { h } from "dom";
import { clamp, counting, rank } from "scales";

// The image is the same at any size of plot, so that printing need not wait for a new one.
const [COLUMNS, ROWS] = [1200, 256];
const TINTS = 256;

function canvas(width, height) {
  const element = Object.assign(document.createElement("canvas"), { width, height });
  return element.getContext("2d", { willReadFrequently: true });
}

/** The page's ramp of colours, as pixels. */
function tints() {
  const stops = getComputedStyle(document.body).getPropertyValue("--ramp").split(",");
  const strip = canvas(TINTS, 1);
  const gradient = strip.createLinearGradient(0, 0, TINTS, 0);
  stops.forEach((stop, index) => gradient.addColorStop(index / (stops.length - 1), stop.trim()));
  strip.fillStyle = gradient;
  strip.fillRect(0, 0, TINTS, 1);
  return new Uint32Array(strip.getImageData(0, 0, TINTS, 1).data.buffer);
}

/** The cell in the middle of each of `count` equal parts of a range. */
const cellsAlong = (edges, [from, to], count) =>
  counting(0, count - 1).map((part) => rank(edges, from + ((part + 0.5) / count) * (to - from)) - 1);

function picture({ x, y, z, levels: [low, high] }, xRange, yRange) {
  const [ramp, image] = [tints(), new ImageData(COLUMNS, ROWS)];
  const pixels = new Uint32Array(image.data.buffer);
  const tintOf = (level) => ramp[Math.round(clamp((level - low) / (high - low) || 0, [0, 1]) * (TINTS - 1))];
  const cells = z.map((row) => Uint32Array.from(row, (level) => (level == null ? 0 : tintOf(level))));
  const columns = cellsAlong(x, xRange, COLUMNS);
  cellsAlong(y, yRange, ROWS).reverse().forEach((row, down) => {
    for (let along = 0; along < COLUMNS; along++) pixels[down * COLUMNS + along] = cells[row]?.[columns[along]] ?? 0;
  });
  const sheet = canvas(COLUMNS, ROWS);
  sheet.putImageData(image, 0, 0);
  return sheet.canvas.toDataURL();
}

/** `z` has a row between each two edges in `y`, and a column between each two in `x`. Null is blank. */
export const heatMap = (mark) => ({
  ...mark,
  draw(x, y) {
    const [[left, right], [bottom, top]] = [x.pixels, y.pixels];
    const box = { x: left, y: top, width: right - left, height: bottom - top };
    return [
      h("rect.shade", box),
      h("image", { ...box, preserveAspectRatio: "none", href: picture(mark, x.range, y.range) }),
    ];
  },
  find(x, y, pointer) {
    const [column, row] = [rank(mark.x, x.valueAt(pointer.x)) - 1, rank(mark.y, y.valueAt(pointer.y)) - 1];
    return mark.z[row]?.[column] != null && { index: { column, row }, off: 0 };
  },
});
