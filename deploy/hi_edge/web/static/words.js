// Times and figures as people read them. Times are in seconds since 1970.

import { live } from "source";

// A report keeps the clock of its files, wherever it is read.
const offsetS = (time) => (live ? -60 * new Date(time * 1000).getTimezoneOffset() : 0);
const UNDATED_S = 1e8; // recordings with no date count from 1970

export const undated = (time) => time < UNDATED_S;

export const toAxis = (time) =>
  new Date((time + offsetS(time)) * 1000).toISOString().slice(0, -1).replace("T", " ");

export function span(seconds) {
  const units = [["days", 86400, 2], ["h", 3600, 1.5], ["min", 60, 1.5]];
  const [unit, size] = units.find(([, size, least]) => seconds >= size * least) ?? ["s", 1];
  const count = seconds / size;
  return `${count < 10 ? +count.toFixed(1) : Math.round(count)}\u00a0${unit}`;
}

const intoRecording = (time) =>
  `${time < 86400 ? "" : `day ${Math.floor(time / 86400) + 1}, `}${toAxis(time).slice(11, 19)}`;

export const when = (time) => (undated(time) ? intoRecording(time) : toAxis(time).slice(0, 19));

export const age = (seconds) => (seconds < 3 ? "just now" : `${span(Math.round(seconds))} ago`);

export const ago = (time, now) => (live && now && now >= time ? age(now - time) : "");

/** A fault `began` only if an earlier measurement showed health. */
export const since = (time, now, began) =>
  `${began ? "Began" : "First seen"} ${ago(time, now) || `at ${when(time)}`}`;

export const figure = (value, digits, unit = "") =>
  value == null ? "–" : `${(+value.toFixed(digits)).toFixed(digits).replace("-", "−")}${unit}`;

export const significant = (value, digits) => String(+value.toPrecision(digits)).replace("-", "−");

export const rise = (db) => (db >= 0.05 ? "+" : "") + figure(db, 1, " dB");

export const kilohertz = (hz) => `${+(hz / 1000).toFixed(1)} kHz`;

export const velocity = (mmS) => figure(mmS, mmS < 1 ? 2 : 1, " mm/s");

export const unitOf = (name) => ({ dBuV: "dBµV", "m/s2": "m/s²" })[name] ?? name;

export const KINDS = {
  initial_fault: "Wear",
  severe_fault: "Danger",
  novel_fault: "New pattern",
  known_fault: "Known fault",
  defect: "Damaged part",
  vibration: "Vibration",
  sensor_fault: "Sensor fault",
  speed_fault: "Speed fault",
  gap: "Gap in the data",
  setup_changed: "Setup changed",
  action: "Action",
};

export const STATES = {
  run_in: "Running in",
  learning: "Learning",
  running: "Rate too low", // nothing else leaves a running bearing without a health index
  stopped: "Stopped",
  sensor_fault: "Bad signal",
};

export const kindOf = (kind) => KINDS[kind] ?? kind;
