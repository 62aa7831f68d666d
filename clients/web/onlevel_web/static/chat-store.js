// What the conversation page stores.
//
// Each language has a book: its level, its rounds, and the learner's words (see wordbook.js).
// A round is { seed, level, message, targets?, fudge?, baseline? }. For a pasted text it is
// { seed, level, original, fudge? }. Its `original`, `fudge` and `baseline` are passages.
//
// A passage has its `text`, and may have:
//   words, grammar   what the meter found, and the `basis`: which decks it went by
//   ending           why it is unfinished, and the `tokens` or `covered` original to go on from
//   modelGlosses     pairs of lemma and meaning, for hard words that no dictionary has
//   practised        those of the round's `targets` that it uses
//   isBilingual      whether it explains in another language

import { LANGUAGES, languageOf } from "./languages.js";
import { openStore } from "./store.js";

const emptyBook = (language) => ({
  level: Object.keys(LANGUAGES[language].levels)[0],
  rounds: [],
  marks: [],
  decks: [],
  decksOnly: false,
  practiseMarks: false,
  practiseDue: false,
});

const settings = { version: 2, language: "en", compare: false, furigana: true, speak: false };
const initial = { ...settings, ja: emptyBook("ja"), en: emptyBook("en") };

/** Version 1 had one level for both languages, and one deck for each. */
function upgrade(saved) {
  if (saved.version !== 1) return saved;
  const { level, ...state } = saved;
  for (const language of Object.keys(LANGUAGES)) {
    const { rounds, marks, deck } = saved[language];
    const empty = emptyBook(language);
    state[language] = {
      ...empty,
      level: languageOf(level) === language ? level : (rounds.at(-1)?.level ?? empty.level),
      rounds,
      // A mark without a gloss is looked up.
      marks: marks.map((mark) => ({ ...mark, gloss: mark.gloss || undefined })),
      decks: deck ? [{ id: 0, due: [], ...deck }] : [],
      decksOnly: deck?.replacesLevel ?? false,
    };
  }
  return { ...state, version: 2, language: languageOf(level) };
}

/** The judged words take most of the room, and judging.js can fetch them again. */
function essentials(key, value) {
  if (!value?.basis || value.isBilingual) return value;
  const { words, grammar, basis, ...rest } = value;
  return rest;
}

export const store = openStore("onlevel.chat", initial, { upgrade, essentials });

export const currentBook = () => store.state[store.state.language];
export const randomId = () => Math.floor(Math.random() * 2 ** 31);
export const passageKey = (round, part) => `${round.seed}-${part}`;

export const updateBook = (change, language = store.state.language) =>
  store.update((state) => change(state[language]));

/** The stored round with this one's seed. There is none once the conversation has been cleared. */
export const findRound = ({ seed, level }) =>
  store.state[languageOf(level)].rounds.find((round) => round.seed === seed);
