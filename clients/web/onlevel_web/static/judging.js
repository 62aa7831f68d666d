// Keeps each passage's hard words, and each mark's meaning, up to date in the background. Nothing
// waits for this, and what fails is tried again the next time that it runs.
//
// A passage is judged by the level and the decks alone. Marks are laid over that when it is drawn,
// so that they can be undone. The conversation is left out too: the server lets the tutor repeat
// the learner's own words, but one who writes "What is photosynthesis?" does not know the word.

import { score } from "./api.js";
import { findRound, store } from "./chat-store.js";
import { unknownMarks, vocabularyOf } from "./wordbook.js";

const PARTS = ["fudge", "baseline", "original"];
const TIMEOUT_MS = 60_000;

let queue = Promise.resolve();

/** Resolves when the current language is up to date, or the server has failed to answer. */
export function catchUp() {
  const { language } = store.state;
  queue = queue.then(() => work(language)).catch(console.warn);
  return queue;
}

/** A report's words and hard grammar, without the fields that would only fill the storage. */
export function findings(words, grammar, modelGlosses) {
  const glosses = new Map(modelGlosses);
  const kept = words.map(({ gloss_from_model, ...word }) => {
    const fields = Object.entries({ ...word, gloss: glosses.get(word.lemma) ?? word.gloss });
    return Object.fromEntries(fields.filter(([, value]) => value !== "" && value !== false));
  });
  return { words: kept, grammar: grammar.filter((construction) => construction.missed) };
}

async function work(language) {
  const book = () => store.state[language];
  // The newest is shown at once. Batches then grow, since each one saves and draws everything.
  for (let size = 1; ; size *= 2) {
    const jobs = [...lookUps(book), ...judgements(book)].slice(0, size);
    if (!jobs.length) return;
    const changes = [];
    for (const job of jobs) changes.push(await job());
    store.update(() => changes.forEach((change) => change()));
  }
}

function* lookUps(book) {
  for (const { lemma, gloss, sentence } of unknownMarks(book()).toReversed()) {
    if (gloss !== undefined) continue;
    yield async () => {
      // The server explains only the words that it counts as unknown.
      const vocabulary = { unknown: [lemma] };
      const report = await scored({ text: sentence ?? lemma, level: book().level, vocabulary });
      const found = report?.words.find((word) => word.lemma === lemma);
      return () => {
        const mark = book().marks.find((mark) => mark.lemma === lemma);
        if (mark) mark.gloss = found?.gloss ?? "";
      };
    };
  }
}

function* judgements(book) {
  const { rounds, decks, decksOnly } = book();
  const basis = [decksOnly, ...decks.map((deck) => deck.id)].join();
  const vocabulary = vocabularyOf({ decks, decksOnly, marks: [] });
  for (const round of rounds.toReversed()) {
    for (const part of PARTS.filter((part) => round[part] && round[part].basis !== basis)) {
      const { text } = round[part];
      yield async () => {
        const report = await scored({ text, level: round.level, vocabulary });
        return () => {
          const passage = findRound(round)?.[part];
          if (passage?.text === text) Object.assign(passage, { basis }, judged(passage, report));
        };
      };
    }
  }
}

function judged({ words, modelGlosses, isBilingual }, report) {
  if (!report) return {};
  // Only the reply's own report knows which parts are in the language that is being learned.
  const counts = (span) => !isBilingual || words.some(({ start }) => start === span.start);
  return findings(report.words.filter(counts), report.grammar.filter(counts), modelGlosses);
}

/** Null if the server refuses this text, which must not hold up the others. */
function scored(body) {
  const options = { background: true, signal: AbortSignal.timeout(TIMEOUT_MS) };
  return score(body, options).catch((error) => {
    if (error.code !== "invalid_argument") throw error;
    return null;
  });
}
