// The greasing view. The daemon works out the level and the advice; this shows them while fresh.

import { ask } from "dialogs";
import { byId, h, icon, show } from "dom";

const POLL_MS = 200;
const FRESH_MS = 1000; // from asking, so that a slow answer is old when it comes
const SURE_MS = 3000;
const SILENCE = {
  step: "no_signal",
  tone: "silent",
  headline: "No live level",
  advice: "The monitor is not answering. Give no grease until it does.",
};
const OPENING = { ...SILENCE, headline: "Listening", advice: "Give no grease yet." };

const point = encodeURIComponent(byId("grease").dataset.point);
const dialog = byId("ask-finish");
let look = { notes: [], trace: [], shots_s: [] };
let staleTimer;

class Refusal extends Error {}
const refused = (error) => error instanceof Refusal;

async function call(path, body, patienceMs) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`../api/${path}`, { signal: AbortSignal.timeout(patienceMs), ...(body && post) });
  if (response.status === 401) location.reload();
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.error);
  return answer;
}

const failure = (error) =>
  refused(error) ? error.message : "The monitor did not answer, so this may not have been noted.";

const figure = (db) => db.toFixed(1).replace(/^-0\.0$/, "0.0").replace("-", "−");
const unitOf = ({ unit }) => (unit === "dBuV" ? "dBµV" : "dB");

function plot({ trace, shots_s, baseline_db, near_db, trace_s = 60, level_db }) {
  const based = baseline_db != null;
  const levels = [...trace.map(([, db]) => db), ...(based ? [baseline_db] : [])];
  const low = Math.min(...levels) - 2;
  const high = Math.max(Math.max(...levels) + 1, low + 10);
  const x = (age) => (100 - (100 * age) / trace_s).toFixed(2);
  const y = (db) => ((100 * (high - db)) / (high - low)).toFixed(2);
  const joined = (index) => index && trace[index - 1][0] - trace[index][0] < 1;
  const line = trace.map(([age, db], index) => `${joined(index) ? "L" : "M"}${x(age)} ${y(db)}`);
  return h(
    level_db == null ? "svg.old" : "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "The level in the last minute" },
    based && h("path.near", { d: `M0 ${y(baseline_db + near_db)}H100V100H0z` }),
    based && h("path.baseline", { d: `M0 ${y(baseline_db)}H100` }),
    h("path.shot", { d: shots_s.map((age) => `M${x(age)} 0V100`).join("") }),
    h("path.level", { d: line.join("") }));
}

function draw(next) {
  if (next.step !== look.step && next.headline.startsWith("Stop") && navigator.userActivation?.hasBeenActive) {
    navigator.vibrate?.([200, 100, 200]);
  }
  look = next;
  const { level_db, baseline_db, band_hz, shots_s } = look;
  const [live, based, unit] = [level_db != null, baseline_db != null, unitOf(look)];
  byId("step").className = `step ${look.tone}`;
  show(byId("step"), h("h2", icon(look.tone), look.headline), h("p", look.advice));
  show(byId("notes"), look.notes.map((note) => h("li", note)));
  const rise = figure(level_db - baseline_db).replace(/^\d/, "+$&");
  show(byId("rise"), !live ? "–" : based ? [rise, h("span", "dB")] : [figure(level_db), h("span", unit)]);
  show(byId("levels"), live && based && `Now ${figure(level_db)}, baseline ${figure(baseline_db)} ${unit}`);
  show(byId("trace"), plot(look));
  show(byId("band"), band_hz && `${band_hz.map((hz) => (hz / 1000).toFixed(1)).join("–")} kHz, the last minute`);
  show(byId("shot"), "Shot given", shots_s.length > 0 && ` (${shots_s.length})`);
  // A shot that has gone in must be counted, even if the level drops out just as it is told.
  byId("shot").disabled = !live && look.before_db == null;
  byId("finish").disabled = !look.terms;
  show(byId("fresh"), live && "Live");
}

const withdraw = (words = SILENCE) => draw({ ...look, ...words, level_db: null, after_db: null, result: null });

async function follow() {
  const asked = performance.now();
  if (!document.hidden) {
    const next = await call(`grease/${point}`, null, 2 * FRESH_MS).catch(() => null);
    const leftMs = asked + FRESH_MS - performance.now();
    if (next && leftMs > 0) {
      clearTimeout(staleTimer);
      staleTimer = setTimeout(withdraw, leftMs);
      draw(next);
    }
  }
  setTimeout(follow, asked + POLL_MS - performance.now());
}

async function tell(what) {
  byId("logged").hidden = true;
  show(byId("unsent"));
  await call(`grease/${point}/${what}`, {}, 3000).catch((error) => show(byId("unsent"), failure(error)));
}

byId("shot").onclick = () => tell("shot");

// A glove brushes buttons, and this one forgets the greasing so far.
let sureTimer;
function askIfSure(asking) {
  clearTimeout(sureTimer);
  sureTimer = asking ? setTimeout(askIfSure, SURE_MS) : undefined;
  show(byId("again"), asking ? "Tap once more" : "Start again");
}
byId("again").onclick = () => {
  if (sureTimer) tell("restart");
  askIfSure(!sureTimer);
};

byId("finish").onclick = () => {
  const measured = { verdict: look.result, level_unit: look.unit };
  const told = [];
  for (const name of ["before", "after", "baseline"]) {
    const db = look[`${name}_db`];
    if (db == null) continue;
    measured[`${name}_db`] = Number(db.toFixed(1));
    told.push(`${name} ${figure(db)}`);
  }
  show(byId("result"), told.length ? `Levels in ${unitOf(look)}: ${told.join(", ")}.` : "No level was measured.");
  // With no shot told and no fall, nothing says that any grease went in.
  const fell = look.before_db - (look.after_db ?? Infinity) >= look.near_db;
  dialog.querySelector("[name=shots]").defaultValue = look.shots_s.length || (fell || look.after_db == null ? "" : 0);
  ask(dialog, {
    terms: () => look.terms,
    send: (command) => call(`action/${point}`, command, 60_000),
    refused,
    fields: { action: "grease", ...measured },
    missed: (problem) => show(byId("unsent"), problem),
    done(summary) {
      show(byId("logged"), h("strong", "Logged. "), summary);
      byId("logged").hidden = false;
      byId("logged").scrollIntoView({ block: "center" });
    },
  });
};

// A phone's timers sleep in a pocket, and its last picture would be there when it wakes.
document.addEventListener("visibilitychange", beginAfresh);

function beginAfresh() {
  withdraw(OPENING);
  clearTimeout(staleTimer);
  staleTimer = setTimeout(withdraw, 2 * FRESH_MS);
}

beginAfresh();
follow();
