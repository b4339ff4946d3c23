// Talking to the server. The page draws an edit only from the answer, which follows the save.

import { alarm, byId, drawPage, drawSaved, drawStatus, toast, tokenElement } from "./draw.js";
import { remember, state } from "./state.js";

const GONE = "The server is gone, and nothing more can be saved. Every edit that you see is on disk.";
const LOST = {
  0: `${GONE} Start polycrf label again, and open the address that it prints.`,
  403: "The server was restarted. Open the new address that it printed.",
};

class Refusal extends Error {
  constructor(status, message) {
    super(LOST[status] ?? message);
    this.status = status;
  }
}

async function post(action, body) {
  const response = await fetch(new URL(`do/${action}`, import.meta.url), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(action === "status" ? 10_000 : 60_000),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  throw new Refusal(response?.status ?? 0, answer?.error ?? "The server failed: see its terminal.");
}

let queue = Promise.resolve();
let waiting = 0;
let lost = false;

/** Runs tasks one after another, so that a key typed ahead acts on what the one before left. */
export function inTurn(task) {
  waiting += 1;
  document.body.ariaBusy = "true";
  queue = queue
    .then(task)
    .catch(report)
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
}

async function report(error) {
  if (!(error instanceof Refusal)) return reportError(error);
  if (error.status in LOST) {
    lost = true;
    drawSaved("failed", "Not connected");
    return alarm(error.message);
  }
  if (error.status === 400) return toast(error.message);
  drawSaved("failed", "Not saved");
  alarm(`Not saved: ${error.message}.`);
  if (error.status === 409) await ask("show").catch(() => {});
}

/** Asks for an action, and shows the page that comes back. */
export async function ask(action, details = {}) {
  const { way, at, page } = state;
  const asked = { way, at, showing: page?.first, ...details };
  // When the model has ranked anew, the way onwards begins at the head of its order.
  const reranked = way.order !== "file" && state.status?.model.ranking !== state.ranking;
  if (reranked && asked.step === 1) Object.assign(asked, { at: null, step: 0 });
  const answer = await post(action, asked);
  if (asked.at === null) state.ranking = answer.ranking;
  if (answer.suggestions) state.suggestions = answer.suggestions;
  const moved = answer.at !== at || !page;
  if (moved) state.selection = null;
  Object.assign(state, { page: answer, status: answer.status, at: answer.at });
  details.then?.(answer);
  remember();
  drawPage();
  if (moved && way.unit === "document") byId("sheet").scrollTop = 0;
  const first = way.unit === "sentence" ? answer.focus[0] : answer.hits[0]?.first;
  if (moved && first !== undefined) tokenElement(first).scrollIntoView({ block: "center" });
  return answer;
}

/** `ask`, for an action that writes to the file. */
export async function save(action, details) {
  const [className, text] = [byId("saved").className, byId("saved").textContent];
  drawSaved("saving", "Saving…");
  try {
    const answer = await ask(action, details);
    drawSaved("saved", "Saved");
    alarm("");
    return answer;
  } catch (error) {
    drawSaved(className, text);
    throw error;
  }
}

/** Notices that the server is gone, that the model has moved on, or another tab's edit. */
export async function watch() {
  try {
    if (waiting) return;
    if (!state.page) return inTurn(() => ask("show"));
    const before = state.status;
    const status = await post("status", { at: state.at });
    if (lost) {
      lost = false;
      alarm("");
      drawSaved("", "");
    }
    if (waiting || before !== state.status) return;
    const edits = ({ revision, labels }) => JSON.stringify([revision, labels]);
    const awaited = state.way.order !== "file" && !state.ranking;
    if (edits(status) !== edits(before)) {
      toast("Updated with a change from another tab.");
      inTurn(() => ask("show"));
    } else if (awaited && status.model.ranking && !state.selection) {
      inTurn(() => ask("show", { at: null }));
    } else if (before.model.busy && !status.model.busy) {
      inTurn(() => ask("show"));
    } else {
      state.status = status;
      drawStatus();
    }
  } catch (error) {
    await report(error);
  } finally {
    setTimeout(watch, state.status?.model.busy ? 300 : 1000);
  }
}
