// Fetches the conversation page's replies and rewritings. Text is saved as it arrives, with what is
// needed to continue it, so that no interruption loses it.

import { generate, rewrite } from "./api.js";
import { findRound, passageKey, store } from "./chat-store.js";
import { TOO_LONG } from "./failures.js";
import { catchUp, findings } from "./judging.js";
import { languageOf } from "./languages.js";
import { announce } from "./speech.js";
import { watchModel } from "./waiting.js";
import { vocabularyOf } from "./wordbook.js";

const SAVE_EVERY_MS = 1000;
const MORE_TOKENS = 256;
// The server's limit on one reply.
const MAX_TOKENS = 8192;

/** The passages that this tab is writing, and why others failed. Both are keyed by `passageKey`. */
export const jobs = new Map();
export const failures = new Map();

export const canContinue = ({ ending, tokens = [] }) => ending && tokens.length < MAX_TOKENS;

export function stopWriting() {
  for (const job of jobs.values()) job.stop();
}

addEventListener("pagehide", () => jobs.forEach((job) => job.save()));

/** Writes one reply of a round, or continues it. `onText` is called each time that it grows. */
export async function write(round, method, onText) {
  const [key, language] = [passageKey(round, method), languageOf(round.level)];
  const { text = "", tokens = [], covered = 0 } = round[method] ?? {};
  const stopper = new AbortController();
  let timer = null;
  const job = {
    // A reply counts as broken off until it ends in some other way.
    reply: { text, tokens: [...tokens], covered, ending: "broken" },
    save() {
      clearTimeout(timer);
      timer = null;
      store.update(() => keep(findRound(round), method, job.reply));
    },
    stop() {
      job.reply.ending = "stopped";
      job.save();
      stopper.abort();
    },
  };
  const onPiece = (piece) => {
    job.reply.text += piece.text;
    job.reply.tokens.push(...(piece.token_ids ?? []));
    job.reply.covered += piece.original?.length ?? 0;
    job.reason = null;
    timer ??= setTimeout(job.save, SAVE_EVERY_MS);
    onText();
  };
  jobs.set(key, job);
  failures.delete(key);
  store.redraw();
  watchModel(language, stopper.signal, (reason) => ((job.reason = reason), onText()));
  try {
    const vocabulary = vocabularyOf(store.state[language]);
    const request = { level: round.level, vocabulary, onPiece, signal: stopper.signal };
    job.reply = await (round.original ? rewritten : answered)(round, method, job.reply, request);
    if (method === "fudge") announce(job.reply.text, language, store.state.speak);
  } catch (error) {
    if (!stopper.signal.aborted) failures.set(key, error);
    // Such a message would push every earlier one out of the tutor's context.
    if (error.code === TOO_LONG) store.update(() => ((findRound(round) ?? {}).isTooLong = true));
  }
  stopper.abort();
  jobs.delete(key);
  job.save();
  catchUp();
}

/** Another tab may have written more of the same reply, or finished it. */
function keep(round, method, reply) {
  const saved = round?.[method];
  if (!round || (reply.ending && !reply.text)) return;
  if (saved && (!saved.ending || saved.text.length > reply.text.length)) return;
  // An attempt that added nothing leaves the words that were already judged.
  if (saved?.text === reply.text && reply.ending && !reply.words) saved.ending = reply.ending;
  else round[method] = structuredClone(reply);
}

async function answered(round, method, reply, request) {
  const { seed, message, targets } = round;
  const all = store.state[languageOf(round.level)].rounds;
  const earlier = all.slice(0, all.indexOf(findRound(round)));
  const rounds = earlier
    .filter(({ original, isTooLong, fudge }) => !original && (fudge || !isTooLong))
    .map(({ message, fudge }) => ({ message, text: fudge?.text }));
  const continuing = reply.text && {
    resume: { text: reply.text, token_ids: [...reply.tokens] },
    max_tokens: Math.min(reply.tokens.length + MORE_TOKENS, MAX_TOKENS),
  };
  const ask = (target_words) =>
    generate({ rounds, message, method, seed, target_words, ...continuing, ...request });
  const report = await ask(targets).catch((error) => {
    // A card's front may be nothing that the server takes for a word. The chat goes on without it.
    if (error.details?.startsWith("target_words")) return ask([]);
    throw error;
  });
  const modelGlosses = modelGlossesOf(report);
  return {
    text: reply.text,
    ...findings(report.words, report.hard_grammar, modelGlosses),
    ...(report.finish_reason === "length" && { ending: "length", tokens: reply.tokens }),
    modelGlosses,
    practised: report.used_target_words,
    isBilingual: Boolean(report.explanation_language),
  };
}

/** `covered` is how much of the original the text so far stands for. */
async function rewritten({ original }, method, reply, request) {
  const resume = { text: reply.text, original: original.text.slice(0, reply.covered) };
  const report = await rewrite({ text: original.text, resume, ...request });
  return { text: reply.text, modelGlosses: modelGlossesOf(report) };
}

const modelGlossesOf = (report) =>
  report.hard_words
    .filter((word) => word.gloss_from_model)
    .map(({ lemma, gloss }) => [lemma, `${gloss} (from the model)`]);
