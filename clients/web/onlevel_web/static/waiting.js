// Tells the learner why a reply is slow to start, if it is because the model is not ready.

import { info } from "./api.js";
import { element } from "./dom.js";

const POLL_MS = 2000;
const WORDING = {
  downloading: "The tutor is being downloaded. This happens once, and can take several minutes.",
  loading: "The tutor is starting. This can take a minute or two.",
};

/** Calls `onReason` whenever the reason changes, until the model is ready or `signal` aborts. */
export async function watchModel(language, signal, onReason) {
  let state, reason;
  while (state !== "ready") {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    // The reply's own request reports any failure.
    state = (await info(signal).catch(() => ({}))).model_states?.[language];
    if (signal.aborted) return;
    if (WORDING[state] !== reason) onReason((reason = WORDING[state]));
  }
}

/** A reply that is still being written, as plain text. */
export const waitingView = (text, language, reason) => [
  element("p", { class: "passage writing", lang: language, "data-key": "writing" }, text),
  reason && element("p", { class: "note", role: "status" }, reason),
];
