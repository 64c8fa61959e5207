// Where the views come from: the daemon, or the report's own file.

import { byId } from "dom";

const embedded = byId("views") && JSON.parse(byId("views").textContent);
const PATIENCE_MS = 8000;

export const live = !embedded;

export const pathOf = (...parts) => parts.map(encodeURIComponent).join("/");

async function call(path, options) {
  let response, body;
  try {
    response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
    body = await response.json();
  } catch (cause) {
    throw new Unanswered(path, { cause });
  }
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Refusal(body.error);
  return body;
}

/** The daemon did not give what was asked for. The next refresh asks again. */
class Unanswered extends Error {}

/** The daemon answered, and said no. */
export class Refusal extends Unanswered {}

/** Let a fault in the page itself reach the console. */
export const unlessUnanswered = (error) => error instanceof Unanswered || reportError(error);

/** One view. A report has one answer for each, whatever the query. */
export async function view(parts, query = {}) {
  if (embedded) return embedded[parts.join("/")];
  return call(`api/${pathOf(...parts)}?${new URLSearchParams(query)}`);
}

export const send = (point, command) =>
  call(`api/${pathOf("action", point)}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(command),
    signal: AbortSignal.timeout(60_000),
  });

export const soundUrl = (point, clip, tuneHz) =>
  embedded
    ? embedded[`sound/${point}/${clip}/${tuneHz}`]
    : `${pathOf("sound", point, clip)}?tune_hz=${tuneHz}`;
