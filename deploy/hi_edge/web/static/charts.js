// The plots over time. Both take the `range` to show, and `onZoom` for when the reader asks for another.

import { draw } from "drawing";
import { heatMap } from "heat_map";
import { bands, limit, line, symbols, uprights } from "marks";
import { around, extent, roundTicks } from "scales";
import { timeAxis } from "time_axis";
import { STATES, figure, kindOf, significant, unitOf, when } from "words";

const SYMBOLS = {
  initial_fault: "triangle",
  severe_fault: "x",
  novel_fault: "star",
  known_fault: "hexagon",
  defect: "diamond",
  vibration: "bowtie",
  sensor_fault: "cross",
  speed_fault: "hourglass",
  action: "square",
};
const FEW = 40; // readings, which each get a dot, or events, which each get a line

const fixed = (digits) => (value) => figure(value, digits);

/** Each number that the point has, on one time axis, under a strip of the events. */
export function drawTrends(element, history, point, range, onZoom) {
  const known = (key) => point.reading?.[key] != null || history[key].some((y) => y != null);
  const [zoneB, zoneC, zoneD] = point.limits_mm_s;
  // The key, heading, format and height of each, and its limits: a value, a tone, a label
  // and the time from which it holds, if not always.
  const trends = [
    ["hi", "Health index (1 healthy, 0 faulty)", fixed(2), 4, [point.raise_below_hi, "warning", "warning"]],
    ["severity", "Severity: rise over the baseline, dB", fixed(1), 4, [point.danger_db, "danger", "danger"]],
    known("velocity_mm_s") && ["velocity_mm_s", "Velocity, mm/s RMS", fixed(2), 5.5,
      [zoneB, "plain", "zone B"], [zoneC, "warning", "zone C"], [zoneD, "danger", "zone D"]],
    known("ultrasound_db") &&
      ["ultrasound_db", `Ultrasound, ${unitOf(point.reading?.ultrasound_unit ?? "dB")}`, fixed(1), 3],
    ["level_db", "Level, dB", fixed(1), 3, [point.baseline_db, "plain", "baseline", point.baseline_from]],
    ["rsd", "RSD: scatter of the health index", fixed(3), 2.5],
    history.had_speed && ["rpm", "Speed, rpm", (rpm) => significant(rpm, 4), 3],
  ].filter(Boolean);
  const runs = (at) => !["stopped", "sensor_fault"].includes(history.unjudged[at]);
  const fastest = Math.max(0, ...history.most_rpm) || 100;
  // Each scale has a least extent, so that the scatter of a healthy bearing looks as small as it is.
  const usual = point.baseline_db ?? history.level_db.find((level) => level != null) ?? 0;
  const quiet = history.ultrasound_db.find((level, at) => level != null && runs(at)) ?? 0;
  const least = {
    hi: [0, 1], severity: [0, 1.3 * point.danger_db], level_db: [usual - 2, usual + 6], rsd: [0, 0.1],
    rpm: [0.9 * fastest, 1.05 * fastest], velocity_mm_s: [0, 1.25 * zoneD],
    ultrasound_db: [quiet - 2, quiet + 8],
  };
  const x = history.time;
  const rows = trends.map(([key, heading, format, weight, ...limits]) => {
    const y = history[key];
    const extremes = ["worst", "least", "most"].map((which) => [which, history[`${which}_${key}`]])
      .filter(([, each]) => each);
    const told = (at) => {
      const others = extremes.filter(([, each]) => each[at] != null && format(each[at]) !== format(y[at]))
        .map(([which, each]) => `${which} ${format(each[at])}`);
      return others.length ? [`Mean ${format(y[at])}`, ...others].join(", ") : format(y[at]);
    };
    const values = [least[key], y.filter((_, at) => runs(at)), ...extremes.map(([, each]) => each)].flat();
    const marks = [
      ...(key === "hi" ? [unjudged(history)] : []),
      ...limits.filter(([level]) => level != null)
        .map(([level, tone, label, from]) => limit({ id: label, y: level, tone, label, from })),
      // The extremes of each step lie faintly behind its mean.
      ...extremes.map(([, each]) => line({ x, y: each, tone: "accent", opacity: 0.3 })),
      line({
        id: key, x, y, tone: "accent", width: 1.7, dotted: x.length < FEW,
        tip: (at) => [told(at), when(x[at])],
      }),
    ];
    return { heading, weight, marks, y: { range: around(values), grid: true, ticks: (all) => roundTicks(all, 4) } };
  });
  const kinds = [...new Set(history.events.map((event) => event.kind))]
    .map((kind) => eventsOf(kind, history.events.filter((event) => event.kind === kind)));
  const strip = { bare: true, weight: 1.5, y: { range: [-0.7, 2.7] }, marks: kinds };
  const across = kinds.filter(({ fault }) => fault && history.events.length < FEW)
    .map(({ x: times, name, tone }) => uprights({ x: times, name, tone, dash: "dot", opacity: 0.5 }));
  element.style.setProperty("--rows", rows.length);
  draw(element, { subject: point.name, x: timeAxis(range), rows: [strip, ...rows], across, onZoom });
}

function eventsOf(kind, events) {
  const fault = kind in SYMBOLS && kind !== "action";
  const tone = { severe_fault: "danger", sensor_fault: "sensor", speed_fault: "sensor" }[kind];
  const lane = { initial_fault: 0, severe_fault: 0, defect: 1 }[kind] ?? 2;
  return symbols({
    id: kind, name: kindOf(kind), fault, x: events.map((event) => event.time), y: events.map(() => lane),
    symbol: SYMBOLS[kind] ?? "ring", tone: tone ?? (fault ? "warning" : "plain"),
    tip: (at) => [events[at].summary, when(events[at].time)],
  });
}

/** Grey bands that say why there is no health index. */
function unjudged({ time, unjudged: states }) {
  const stretches = [];
  states.forEach((state, at) => {
    if (!(state in STATES)) return;
    if (state !== states[at - 1]) stretches.push({ label: STATES[state], start: time[at] });
    stretches.at(-1).end = time[at + 1] ?? time[at];
  });
  return bands({ stretches, tip: (at) => [stretches[at].label] });
}

/** Each band over time: how far it has risen, or its level while there is no baseline. */
export function drawWaterfall(element, { time, edges_hz: edges, db, relative }, levels, range, onZoom) {
  const unit = relative ? " dB over the baseline" : " dB";
  const y = edges.map((hz) => hz / 1000);
  const tip = ({ column, row }) =>
    [`${figure(db[row][column], 1, unit)} at ${figure((y[row] + y[row + 1]) / 2, 1, " kHz")}`, when(time[column])];
  const axis = y.length ? { title: "kHz", range: extent(y) } : { range: [0, 1], ticks: () => [] };
  draw(element, { x: timeAxis(range), rows: [{ y: axis, marks: [heatMap({ x: time, y, z: db, levels, tip })] }], onZoom });
}
