// What went wrong, in a learner's words. The server's own message is for whoever runs it.

import { element } from "./dom.js";

export const TOO_LONG = "context_length_exceeded";

const WORDING = {
  unreachable: "The server can't be reached.",
  unavailable: "The tutor is away just now. Try again in a moment.",
  resource_exhausted: "The tutor is busy. Try again in a moment.",
  failed_precondition: "The tutor could not start. Tell whoever runs this server.",
  unauthenticated: "This server needs a key.",
  permission_denied: "This server does not answer at this address. Tell whoever runs it.",
  [TOO_LONG]: "This is too long for the tutor. Send a shorter part.",
};

export class Failure extends Error {
  /** Takes the `error` object of a response and its HTTP status, or just a code. */
  constructor({ code, message, param, choices }, status) {
    super(WORDING[code] ?? "Something went wrong. Try again.");
    Object.assign(this, { code, details: message, param, choices, status });
  }
}

export function failureView({ message, details }) {
  const summary = element("summary", {}, "For whoever runs the server");
  return element(
    "div",
    { class: "error" },
    element("p", { role: "alert" }, message),
    details && element("details", {}, summary, details),
  );
}
