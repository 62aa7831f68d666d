// Puts a word's reading over its kanji only: 食べ with たべる gives 食(た)べ.

import { element } from "./dom.js";

const KANJI_RUN = /([\p{Script=Han}々ヶ]+)/u;
const LAST_KANA = /[ぁ-ん]*$/;

/**
 * Returns the text as nodes with furigana. `reading` is the lemma's reading; if it cannot be
 * aligned with the text, no furigana are shown.
 */
export function withFurigana(text, { lemma, reading }, textAfter) {
  if (!KANJI_RUN.test(text) || !reading) return [text];
  const sound = changingSound(lemma, text.slice(1) + textAfter);
  if (sound) return [ruby(text[0], sound), text.slice(1)];
  const ending = lemma.match(LAST_KANA)[0];
  const stem = lemma.slice(0, lemma.length - ending.length);
  if (stem && text.startsWith(stem) && reading.endsWith(ending)) {
    const stemReading = reading.slice(0, reading.length - ending.length);
    return [...(aligned(stem, stemReading) ?? [stem]), text.slice(stem.length)];
  }
  // The text is spelt differently from its lemma, so its trailing kana are removed one at a time
  // until the reading aligns. Inflection changes the reading's last kana, so the reading is also
  // tried without it.
  for (let end = text.length; /[ぁ-ん]/.test(text[end - 1]); end--) {
    const start = text.slice(0, end);
    const parts = aligned(start, reading) ?? aligned(start, reading.slice(0, -1));
    if (parts) return [...parts, text.slice(end)];
  }
  return aligned(text, reading) ?? [text];
}

function aligned(text, reading) {
  const runs = text.split(KANJI_RUN).filter(Boolean);
  const patternOf = (run) => (KANJI_RUN.test(run) ? ".+?" : run.replace(/[^ぁ-ん]/gu, "."));
  const match = reading.match(`^${runs.map((run) => `(${patternOf(run)})`).join("")}$`);
  return match && runs.map((run, i) => (KANJI_RUN.test(run) ? ruby(run, match[i + 1]) : run));
}

/**
 * The reading of 何 or of the 来 in 来る, two very common kanji whose sound depends on what
 * follows.
 */
function changingSound(lemma, following) {
  if (lemma === "何" && /^[をがもかに]/.test(following)) return "なに";
  if (lemma !== "来る") return null;
  if (/^(る|れば)/.test(following)) return "く";
  return /^(な[いかくけ]|よう|い|られ|れ|させ|ず)/.test(following) ? "こ" : "き";
}

const ruby = (kanji, kana) => element("ruby", {}, kanji, element("rt", {}, kana));
