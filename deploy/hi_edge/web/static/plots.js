// Which stretch of time, and which moment, a point's plots show.

import { drawTrends, drawWaterfall } from "charts";
import { drawEnvelope, drawSpectrum, drawVelocity, drawWaveform } from "closeups";
import { byId, h, show } from "dom";
import { refit } from "drawing";
import { extent } from "scales";
import { live, unlessUnanswered, view } from "source";
import { figure, kindOf, when } from "words";

const SPANS_S = { hour: 3600, day: 86400, week: 7 * 86400, month: 30 * 86400 };
const SLOWEST_S = 60; // between fetches of a long history, which one reading barely changes

let point;
let chosen; // a name for a stretch that ends now, or a fixed [from, to]
let drawn = {};

export function resetPlots() {
  point = undefined;
  chosen = "life";
  drawn = {};
  show(byId("moment"));
  byId("point").classList.add("loading");
}

function range() {
  if (Array.isArray(chosen)) return chosen;
  const { first, life_began: began, last, end } = point.times; // only a recording has an end
  const from = chosen in SPANS_S ? last - SPANS_S[chosen] : chosen === "all" ? first : began;
  if (end) return [from - (end - from) / 100, end];
  const start = Math.min(from, last - 1);
  return [start, last + (last - start) / 100];
}

function choose(next) {
  chosen = next;
  updateHistory().catch(unlessUnanswered);
}

export async function updatePlots(latest) {
  point = latest;
  byId("plots").hidden = !point.times;
  if (!point.times) return;
  await Promise.all([updateSignal(), updateHistory()]); // the quicker is drawn while the other is read
  byId("point").classList.remove("loading");
}

async function updateHistory() {
  const [shown, asked, [from, to]] = [point, chosen, range()];
  const { first, life_began: began, last } = shown.times;
  for (const button of byId("ranges").querySelectorAll("[data-range]")) {
    const name = button.dataset.range;
    button.setAttribute("aria-pressed", name === chosen);
    button.hidden = name === "all" ? first >= began : SPANS_S[name] >= last - first;
  }
  const stepS = Math.min((to - from) / 1000, SLOWEST_S);
  const key = [asked, Math.floor(Math.min(to, last) / stepS), shown.events[0]?.id].join();
  if (key === drawn.history) return;
  const history = await view(["history", shown.name], { from, to });
  if (point?.name !== shown.name || asked !== chosen) return;
  drawn.history = key;
  const { db, relative } = history.waterfall;
  const [low, high] = extent(db.flat());
  const levels = relative ? [0, Math.ceil(Math.max(high, 12))] : [Math.floor(low), Math.ceil(high)];
  show(byId("waterfall-note"),
    relative ? "which frequencies rose over the baseline, and when" : "the level of each frequency over time");
  show(byId("scale"), low <= high && [figure(levels[0], 0), h("span.ramp"), figure(levels[1], 0, " dB")]);
  drawTrends(byId("trends"), history, shown, [from, to], zoom);
  drawWaterfall(byId("waterfall"), history.waterfall, levels, [from, to], zoom);
}

/** Show both plots over a stretch that was dragged on one, or with none, over the bearing's life. */
function zoom(stretch) {
  drawn.history = undefined;
  choose(stretch ?? "life");
}

async function updateSignal() {
  const shown = point;
  const moment = byId("moment");
  const value = moment.options.length ? moment.value : shown.moment;
  const { clips } = shown;
  if (document.activeElement !== moment || !moment.options.length) {
    show(moment,
      h("option", { value: "latest" }, live ? "Now" : "Last running measurement"),
      clips.map((clip) => h("option", { value: clip.name }, `${clipTitle(clip)}, ${when(clip.time)}`)));
    moment.value = clips.some((clip) => clip.name === value) ? value : "latest";
  }
  const asked = moment.value;
  const key = asked === "latest" ? [shown.times.life_began, shown.times.last].join() : asked;
  if (key === drawn.signal) return;
  const signal = await view(["signal", shown.name, asked]);
  if (point?.name !== shown.name || asked !== moment.value) return;
  drawn.signal = key;
  byId("spectrum").hidden = !signal.hz;
  for (const plot of ["envelope", "velocity", "waveform"]) {
    byId(plot).hidden = !signal[plot];
    show(byId(`${plot}-note`), signal[`${plot}_note`]);
  }
  show(byId("spectrum-note"), signal.spectrum_note, signal.hz && ` Measured at ${when(signal.time)}.`);
  if (signal.hz) drawSpectrum(byId("spectrum"), signal, shown.name);
  if (signal.envelope) drawEnvelope(byId("envelope"), signal.envelope, shown.name);
  if (signal.velocity) drawVelocity(byId("velocity"), signal.velocity, shown.name);
  if (signal.waveform) drawWaveform(byId("waveform"), signal.waveform, shown.name);
}

export const clipTitle = (clip) =>
  clip.triggers.length
    ? [...new Set(clip.triggers.map((trigger) => kindOf(trigger.kind)))]
      .map((kind, at) => (at ? kind.toLowerCase() : kind)).join(", ")
    : "Healthy reference";

byId("ranges").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.range) choose(dataset.range);
  if (!dataset.move) return;
  const [from, to] = range();
  const [start, end] = {
    in: Array.isArray(chosen) ? [0.25, 0.75] : [0.5, 1], // from a live view, towards now
    out: [-0.5, 1.5],
    earlier: [-0.5, 0.5],
    later: [0.5, 1.5],
  }[dataset.move].map((share) => from + share * (to - from));
  if (end - start > 0.5 && end - start < 1e9) choose([start, end]);
});

byId("moment").addEventListener("change", () => updateSignal().catch(unlessUnanswered));

for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    document.documentElement.classList.toggle("paper", event === "beforeprint");
    refit();
  });
}
