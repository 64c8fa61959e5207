// The plots of one moment.

import { draw } from "drawing";
import { line, stems, uprights } from "marks";
import { around, counting, extent } from "scales";
import { figure, kilohertz, significant, unitOf } from "words";

const DASHES = { outer_race: "dash", inner_race: "dot", ball: "dashdot", cage: "long" };
const SHAFT = "Shaft 1×, 2×, …";

const plot = (element, subject, x, y, marks) =>
  draw(element, { subject, x, rows: [{ y: { grid: true, ...y }, marks: marks.filter(Boolean) }] });

const multiples = (at, end, most) => counting(1, Math.min(end / at, most)).map((times) => times * at);

export function drawSpectrum(element, { hz, bands_db: bands, baseline_db: baseline }, point) {
  const x = hz.map((each) => each / 1000);
  const tip = (at) => [
    `${figure(bands[at], 1, " dB")} at ${figure(x[at], 2, " kHz")}`,
    baseline && `Healthy baseline: ${figure(baseline[at], 1, " dB")}`,
  ].filter(Boolean);
  plot(element, point,
    { title: "Frequency, kHz", range: extent(x), grid: true },
    { title: "dB per Hz", range: around(bands.concat(baseline)) },
    [
      baseline && line({ x, y: baseline, name: "Healthy baseline", tone: "plain", width: 1.5, dash: "dot", tip }),
      line({ x, y: bands, name: "This measurement", tone: "accent", width: 1.8, fillTo: baseline, tip }),
    ]);
}

/** The envelope spectrum in orders, or an event's own peaks, with each part's rate of impacts. */
export function drawEnvelope(element, envelope, point) {
  const { shaft_hz: shaftHz, first, step, end, depth, lines, band_hz: band } = envelope;
  const peaks = depth ? [] : [...envelope.peaks].sort((a, b) => a.at - b.at);
  const x = depth?.map((_, index) => first + index * step) ?? peaks.map((peak) => peak.at);
  const y = depth ?? peaks.map((peak) => peak.depth);
  const floor = depth ? [...depth].sort((a, b) => a - b)[depth.length >> 1] : 0;
  const top = Math.max(1.1 * extent(y)[1], 8 * floor) || 1; // so that noise does not look like peaks
  const where = (at) => (shaftHz ? `order ${at.toFixed(2)}, ${figure(at * shaftHz, 1, " Hz")}` : figure(at, 1, " Hz"));
  const marked = (what, places, style) =>
    uprights({ x: places, tip: (index) => [what, where(places[index])], ...style });
  const within = band ? ` (${band.map(kilohertz).join("–").replace(" kHz", "")} band)` : "";
  plot(element, `${point} ${Boolean(shaftHz)}`,
    { title: `${shaftHz ? "Order" : "Impacts a second"}${within}`, range: [0, end], grid: !shaftHz },
    { title: "Modulation depth", range: [0, top] },
    [
      ...lines.map(({ name, at, part, found }) => marked(name, multiples(at, end, found ? 12 : 1), {
        name: `${name} ${shaftHz ? `${at.toFixed(2)}×` : `${at.toFixed(1)} Hz`}${found ? ": found" : ""}`,
        tone: found ? "warning" : "plain", width: found ? 2 : 1, dash: DASHES[part] ?? "dash",
      })),
      shaftHz && marked("Shaft", multiples(1, end, 100), { name: SHAFT, tone: "faint", opacity: 0.4 }),
      (depth ? line : stems)({
        x, y, tone: "accent", width: depth ? 1.5 : 3, tip: (at) => [`${y[at].toFixed(3)} at ${where(x[at])}`],
      }),
    ]);
}

/** The velocity spectrum in Hz, with marks at the shaft's orders and at a mesh or vane pass. */
export function drawVelocity(element, spectrum, point) {
  const { step_hz: step, mm_s: y, shaft_hz: shaftHz, end_hz: end, marks } = spectrum;
  const x = y.map((_, index) => index * step);
  const orders = shaftHz ? multiples(shaftHz, x.at(-1), 10) : [];
  const order = (hz) => (shaftHz ? `, order ${(hz / shaftHz).toFixed(2)}` : "");
  plot(element, point,
    { title: "Frequency, Hz", range: [0, end], whole: extent(x), grid: !shaftHz },
    { title: "mm/s RMS", range: [0, Math.max(1.15 * extent(y)[1], 1)] }, // so that a smooth machine looks smooth
    [
      shaftHz &&
        uprights({ x: orders, labels: orders.map((_, n) => `${n + 1}×`), name: SHAFT, tone: "faint", dash: "dot" }),
      ...marks.map(({ name, hz }, index) => uprights({
        x: multiples(hz, x.at(-1), 3), name, tone: "sensor", dash: ["dash", "dashdot", "long"][index % 3],
        tip: () => [name],
      })),
      line({
        x, y, tone: "accent", width: 1.5,
        tip: (at) => [`${y[at].toFixed(2)} mm/s at ${x[at].toFixed(1)} Hz${order(x[at])}`],
      }),
    ]);
}

export function drawWaveform(element, { step_ms: step, values: y, unit, turn_ms: turn }, point) {
  const x = y.map((_, index) => index * step);
  const end = step * y.length;
  plot(element, point,
    { title: "Time, ms", range: [0, end], grid: !turn },
    { title: unitOf(unit) ?? "Unit unknown", range: around(y) },
    [
      turn && uprights({ x: multiples(turn, end, 40), tone: "faint", dash: "dot" }),
      line({ x, y, tone: "accent", tip: (at) => [`${significant(y[at], 3)} ${unitOf(unit) ?? ""} at ${x[at].toFixed(1)} ms`] }),
    ]);
}
