// Puts a word's reading over its kanji only: 食べ with たべ gives 食(た)べ.

import { element } from "./dom.js";

const KANJI_RUN = /([\p{Script=Han}々ヶ]+)/u;

/**
 * Returns the text as nodes with furigana, or with none if the reading cannot be aligned with it.
 * A word stored by format version 1 has only its lemma's `reading`.
 */
export function withFurigana(text, { furigana, reading }) {
  const kana = furigana ?? reading;
  if (!KANJI_RUN.test(text) || !kana) return [text];
  const runs = text.split(KANJI_RUN).filter(Boolean);
  const match = kana.match(`^${runs.map((run) => `(${patternOf(run)})`).join("")}$`);
  if (!match) return [text];
  return runs.map((run, i) => (KANJI_RUN.test(run) ? ruby(run, match[i + 1]) : run));
}

const patternOf = (run) => (KANJI_RUN.test(run) ? ".+?" : run.replace(/[^ぁ-ん]/gu, "."));

const ruby = (kanji, kana) => element("ruby", {}, kanji, element("rt", {}, kana));
