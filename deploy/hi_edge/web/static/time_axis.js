// The axis of time. It is in seconds since 1970 and only its labels are on the reader's clock,
// so that it neither folds nor jumps when clocks change.

import { counting } from "scales";
import { toAxis, undated } from "words";

const [MINUTE, HOUR, DAY, MONTH] = [60, 3600, 86400, 30.44 * 86400];
const STEPS_S = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30,
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14].map((count) => count * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 120].map((count) => count * MONTH),
];
const LABEL_PX = 94;

const offsetAt = (time) => Math.round(Date.parse(`${toAxis(time).replace(" ", "T")}Z`) / 1000 - time);

/** The round times that a clock shows between two others. */
function rounds(from, to, stepS, dated) {
  if (stepS < MONTH || !dated) {
    return counting(Math.ceil(from / stepS), Math.floor(to / stepS)).map((count) => count * stepS);
  }
  const months = Math.round(stepS / MONTH);
  return counting(Math.floor(from / stepS), Math.ceil(to / stepS))
    .map((count) => Date.UTC(1970, count * months) / 1000).filter((time) => from <= time && time <= to);
}

/** The clock may show a round time twice, or never. */
function ticks(from, to, stepS) {
  const offsets = new Set(counting(0, 16).map((n) => offsetAt(from + ((to - from) * n) / 16)));
  return [...offsets]
    .flatMap((offset) => rounds(from + offset, to + offset, stepS, !undated(from))
      .map((shown) => shown - offset).filter((time) => offsetAt(time) === offset))
    .sort((a, b) => a - b);
}

/** As much of each time as the step needs, with its day below wherever that changes. */
function labels(times, stepS, to) {
  const digits = Math.max(0, -Math.floor(Math.log10(stepS)));
  const stamp = (time) => toAxis(time + 0.0005); // a date cuts off what is under a millisecond
  const day = (time) => (undated(time) ? `day ${Math.floor(time / DAY) + 1}` : stamp(time).slice(0, 10));
  return times.map((time, at) => {
    if (undated(time) && to < 2 * MINUTE) return [`${time.toFixed(digits)} s`];
    if (stepS >= DAY) return [stepS < MONTH || undated(time) ? day(time) : day(time).slice(0, 7)];
    const minutes = stepS >= MINUTE && !undated(time);
    const clock = stamp(time).slice(11, minutes ? 16 : digits ? 20 + digits : 19);
    return to < DAY || (at && day(time) === day(times[at - 1])) ? [clock] : [clock, day(time)];
  });
}

/** As many as have room along an axis of that length. */
function labelledTicks([from, to], lengthPx) {
  const leastS = (to - from) / Math.max(3, Math.floor(lengthPx / LABEL_PX));
  const stepS = STEPS_S.find((each) => each >= leastS) ?? STEPS_S.at(-1);
  const times = ticks(from, to, stepS).filter((time) => time >= 0);
  return labels(times, stepS, to).map((lines, index) => ({ at: times[index], lines }));
}

/** It starts at the same place in every plot, so that they line up. */
export const timeAxis = (range) => ({ range, startPx: 46, least: 10 * STEPS_S[0], ticks: labelledTicks });
