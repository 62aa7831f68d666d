// The server's calls.

import { Failure, TOO_LONG } from "./failures.js";
import { events, request } from "./http.js";

// The server's limits on one request.
const MAX_CHARACTERS = 200_000;
const MAX_MESSAGES = 1000;

const CACHED_VOCABULARIES = 4;
const vocabularyIds = new Map();

/**
 * Streams the next reply to `onPiece`, and returns the server's report on it. Each of the earlier
 * `rounds` is a `message` and, if it was answered, the reply's `text`.
 */
export async function generate({ rounds, message, onPiece, signal, ...options }) {
  refuseIfTooLong(message);
  const turns = [...rounds, { message }].flatMap(({ message, text }) => [
    { role: "user", content: message },
    ...(text ? [{ role: "assistant", content: text }] : []),
  ]);
  const body = { messages: withinLimits(turns), drop_oldest_turns: true, stream: true, ...options };
  const { response, remember } = await postJson("v1/chat/completions", body, { signal });
  for await (const chunk of events(response)) {
    if (chunk.onlevel) return remember(chunk.onlevel);
    onPiece?.({ text: chunk.choices[0].delta.content, token_ids: chunk.token_ids });
  }
}

/** Streams a text's rewriting to `onPiece`, and returns the server's report on it. */
export async function rewrite({ onPiece, signal, ...options }) {
  refuseIfTooLong(options.text);
  const body = { stream: true, ...options };
  const { response, remember } = await postJson("v1/rewrite", body, { signal });
  for await (const piece of events(response)) {
    onPiece(piece);
    if (piece.rewritten) return remember(piece.rewritten);
  }
}

export async function score(body, options) {
  const { response, remember } = await postJson("v1/score", body, options);
  return remember(await response.json());
}

export async function readWords(file, query) {
  return (await request(`v1/words?${new URLSearchParams(query)}`, file)).json();
}

export async function info(signal) {
  return (await request("v1/info", null, { signal, background: true })).json();
}

function refuseIfTooLong(text) {
  if (text.length > MAX_CHARACTERS) throw new Failure({ code: TOO_LONG });
}

/**
 * The latest turns that one request may carry. The server drops more if its model needs that. The
 * cut moves in large steps, because each move empties the model's prefix cache.
 */
function withinLimits(turns) {
  // With this least size for a turn, one sum covers both limits.
  const size = ({ content }) => Math.max(content.length, MAX_CHARACTERS / MAX_MESSAGES);
  const step = MAX_CHARACTERS / 4;
  const excess = turns.reduce((sum, turn) => sum + size(turn), -MAX_CHARACTERS);
  let [first, toDrop] = [0, Math.ceil(excess / step) * step];
  while (first < turns.length - 1 && (toDrop > 0 || turns[first].role !== "user")) {
    toDrop -= size(turns[first++]);
  }
  return turns.slice(first);
}

/**
 * Posts a request with the learner's vocabulary. A vocabulary that the server has cached is sent as
 * its id alone. If the server has since dropped it, the request is repeated in full.
 */
async function postJson(path, body, options) {
  const words = JSON.stringify(body.vocabulary);
  const id = vocabularyIds.get(words);
  const vocabulary = id ? { id, replaces_level: body.vocabulary.replaces_level } : body.vocabulary;
  const remember = (report) => {
    if (vocabularyIds.size > CACHED_VOCABULARIES) vocabularyIds.clear();
    vocabularyIds.set(words, report.vocabulary_id);
    return report;
  };
  try {
    const response = await request(path, JSON.stringify({ ...body, vocabulary }), options);
    return { response, remember };
  } catch (error) {
    if (!id || error.code !== "not_found") throw error;
    vocabularyIds.delete(words);
    return postJson(path, body, options);
  }
}
