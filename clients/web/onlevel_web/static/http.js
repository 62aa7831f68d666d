// Requests to the server. Paths are relative, so that a proxy may serve the page under a prefix.

import { Failure } from "./failures.js";
import { askForKey, keyHeaders } from "./key.js";

/** Posts `body`, or gets if there is none. A request in the `background` never asks for a key. */
export async function request(path, body, { signal, background } = {}) {
  const options = { method: body ? "POST" : "GET", body, headers: keyHeaders(), signal };
  const response = await fetch(path, options).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && !background && (await askForKey())) {
    return request(path, body, { signal });
  }
  // An answer that is not JSON comes from a proxy that could not reach the server.
  const refusal = await response.json().catch(unreachable);
  throw new Failure(refusal.error ?? { message: `HTTP ${response.status}` }, response.status);
}

/** Yields a response's server-sent events. The caller stops at the last, so an end is a fault. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read; !(read = await reader.read().catch(unreachable)).done; ) {
    const blocks = (unfinished + read.value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const event = JSON.parse(block.slice("data: ".length));
      if (event.error) throw new Failure(event.error);
      yield event;
    }
  }
  unreachable();
}

function unreachable() {
  throw new Failure({ code: "unreachable" });
}
