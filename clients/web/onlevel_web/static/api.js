// The server's HTTP API. Paths are relative, so that a proxy may serve the page under a prefix.

import { element } from "./dom.js";

const REMEMBERED_ROUNDS = 12;

let apiKey = "";
let keyRequest = null;
let lastVocabulary = {};

/** Streams the next reply to `onText`, and returns the server's report on it. */
export async function generate({ rounds, message, vocabulary, onText, signal, ...options }) {
  const body = { messages: messagesOf(rounds, message), stream: true, ...options };
  const { response, remember } = await postJson("v1/chat/completions", body, vocabulary, signal);
  for await (const chunk of events(response)) {
    if (chunk.error) throw new Error(chunk.error.message);
    if (chunk.onlevel) return remember(chunk.onlevel);
    onText?.(chunk.choices[0].delta.content);
  }
  throw new Error("The reply broke off.");
}

/** Fetches the word report for a text, such as a reply that was stopped before its report came. */
export async function score(text, { rounds, message, level, vocabulary }) {
  const body = { text, level, messages: rounds ? messagesOf(rounds, message) : [] };
  const { response, remember } = await postJson("v1/score", body, vocabulary);
  return remember(await response.json());
}

function messagesOf(rounds, message) {
  const earlier = rounds.slice(-REMEMBERED_ROUNDS).flatMap((round) => [
    { role: "user", content: round.message },
    { role: "assistant", content: round.text },
  ]);
  return [...earlier, { role: "user", content: message }];
}

export async function readWords(file, options) {
  return (await post(`v1/words?${new URLSearchParams(options)}`, file)).json();
}

/**
 * Posts a request with the learner's vocabulary. A vocabulary that the server has cached is sent as
 * its id alone. If the server has since dropped it (404), the request is repeated in full.
 */
async function postJson(path, body, vocabulary, signal) {
  const words = JSON.stringify(vocabulary);
  const id = lastVocabulary.words === words && lastVocabulary.id;
  const sent = id ? { id, replaces_level: vocabulary.replaces_level } : vocabulary;
  try {
    const response = await post(path, JSON.stringify({ ...body, vocabulary: sent }), signal);
    const remember = (report) => ((lastVocabulary = { words, id: report.vocabulary_id }), report);
    return { response, remember };
  } catch (error) {
    if (!id || error.cause !== 404) throw error;
    lastVocabulary = {};
    return postJson(path, body, vocabulary, signal);
  }
}

async function post(path, body, signal) {
  const headers = apiKey ? { authorization: `Bearer ${apiKey}` } : {};
  const response = await fetch(path, { method: "POST", body, headers, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server can't be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && (await (keyRequest ??= askForKey()))) {
    return post(path, body, signal);
  }
  const refusal = await response.json().catch(() => ({}));
  const message = refusal.error?.message ?? `The server answered ${response.status}.`;
  throw new Error(message, { cause: response.status });
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read; !(read = await reader.read()).done; ) {
    const blocks = (unfinished + read.value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) yield JSON.parse(block.slice("data: ".length));
  }
}

/** The key is kept in memory only; a password manager can remember it. */
function askForKey() {
  const input = element("input", { type: "password", required: true, pattern: "[ -~]+" });
  const label = element("label", { class: "field" }, "API key", input);
  const title = element("h2", {}, apiKey ? "That key was not accepted" : "This server needs a key");
  const submit = element("button", { class: "primary", value: "given" }, "Continue");
  const dialog = element("dialog", {}, element("form", { method: "dialog" }, title, label, submit));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      [apiKey, keyRequest] = [input.value, null];
      dialog.remove();
      resolve(dialog.returnValue === "given");
    };
  });
}
