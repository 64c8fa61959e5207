// Following the address, refreshing, and saying so when what is shown is no longer fresh.

import { listenForActions } from "actions";
import { byId, h, icon, show } from "dom";
import { showOverview } from "overview";
import { resetPlots, updatePlots } from "plots";
import { resetPoint, showPoint } from "point";
import { Refusal, live, unlessUnanswered, view } from "source";
import { age, when } from "words";

const REFRESH_MS = 1000;
const HIDDEN_REFRESH_MS = 10_000;
const LATE_MS = 5000; // an answer that is still awaited keeps the page live for no longer
const LATE_ON_WAKING_MS = 500;

let timer;
let lateness;
let plotting;
let turn = 0;
let answeredAt = Date.now() / 1000;

// A report shows its verdict and, under it, one point: at first, the worst.
const report = live ? undefined : await view(["overview"]);

function currentPoint() {
  const [name] = new URLSearchParams(location.hash.slice(2)).keys(); // which no typo makes throw
  return name ?? report?.points[0].name;
}

function showFreshness({ stale, trouble, age_s: ageS }) {
  const fresh = ageS == null ? "Starting" : ["Live", h("span.age", `· measured ${age(ageS)}`)];
  document.body.classList.toggle("stale", stale);
  show(byId("trouble"), trouble && [icon(stale ? "silent" : "warning"), h("span", trouble)]);
  show(byId("fresh"), live && [icon(stale ? "silent" : "ok"), stale ? "Not live" : fresh]);
}

function showSilence(cause) {
  cause ??= `The monitor has not answered since ${when(answeredAt)}. It may have stopped.`;
  document.title = "NOT LIVE · hi-edge";
  showFreshness({ stale: true, trouble: `${cause} What you see is old.` });
}

/** Plots are fetched beside the refreshing, so that one which never comes does not hold it up. */
function plot(point) {
  const begun = updatePlots(point).catch(unlessUnanswered).finally(() => {
    if (plotting === begun) plotting = undefined;
  });
  return begun;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  const name = currentPoint();
  const woken = !document.hidden && Date.now() - 1000 * answeredAt > HIDDEN_REFRESH_MS + LATE_MS;
  if (live) lateness ??= setTimeout(() => showSilence(), woken ? LATE_ON_WAKING_MS : LATE_MS);
  try {
    const answer = await view(name ? ["point", name] : ["overview"]);
    if (mine !== turn) return;
    if (!answer) throw new Refusal();
    answeredAt = Date.now() / 1000;
    lateness = clearTimeout(lateness);
    const { title, stale, now } = answer.header;
    document.title = [stale ? "NOT LIVE" : title, name, byId("node").textContent, "hi-edge"]
      .filter(Boolean).join(" · ");
    showFreshness(answer.header);
    byId("overview").hidden = live && Boolean(name);
    byId("point").hidden = !name;
    if (name) {
      plotting ??= plot(answer); // first, so that the daemon works while the rest is laid out
      showPoint(answer, now);
    } else {
      showOverview(byId("overview"), answer);
    }
  } catch (error) {
    if (mine !== turn) return;
    unlessUnanswered(error);
    if (error instanceof Refusal && name && byId("point").hidden) location.hash = "";
    lateness = clearTimeout(lateness);
    showSilence(error instanceof Refusal ? error.message : undefined);
  }
  if (live && mine === turn) timer = setTimeout(refresh, document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
}

async function navigate() {
  resetPoint();
  resetPlots();
  plotting = undefined;
  byId("point").hidden = true;
  await refresh();
}

addEventListener("hashchange", async () => {
  if (live) scrollTo(0, 0);
  await navigate();
  const shown = byId(currentPoint() ? "point" : "overview");
  shown.focus({ preventScroll: true });
  if (!live) shown.scrollIntoView();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
if (live) listenForActions(currentPoint, refresh);
else showOverview(byId("overview"), report);
await navigate();
