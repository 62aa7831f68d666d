// Puts a word's reading over its kanji only: 食べ with たべる gives 食(た)べ.

import { element } from "./dom.js";

const KANJI_RUN = /([\p{Script=Han}々ヶ]+)/u;
const LAST_KANA = /[ぁ-ん]*$/;

/** `reading` is that of the dictionary form. Where it does not fit the text, none is shown. */
export function withFurigana(text, { lemma, reading }, textAfter) {
  if (!KANJI_RUN.test(text) || !reading) return [text];
  if (lemma === "来る") return [ruby("来", stemOfKuru(text.slice(1) + textAfter)), text.slice(1)];
  const ending = lemma.match(LAST_KANA)[0];
  const stem = lemma.slice(0, lemma.length - ending.length);
  if (ending && text.startsWith(stem) && reading.endsWith(ending)) {
    return [...aligned(stem, reading.slice(0, -ending.length)), text.slice(stem.length)];
  }
  return aligned(text, reading);
}

function aligned(text, reading) {
  const runs = text.split(KANJI_RUN).filter(Boolean);
  const patterns = runs.map((run) => (KANJI_RUN.test(run) ? "(.+?)" : `(.{${run.length}})`));
  const match = reading.match(`^${runs.map((run, i) => literal(run) ?? patterns[i]).join("")}$`);
  if (!match) return [text];
  return runs.map((run, i) => (KANJI_RUN.test(run) ? ruby(run, match[i + 1]) : run));
}

const literal = (run) => (/^[ぁ-ん]+$/.test(run) ? `(${run})` : null);

/** The one verb whose kanji changes its sound as it inflects. */
function stemOfKuru(following) {
  if (/^(る|れば)/.test(following)) return "く";
  return /^(な[いかくけ]|よう|い|られ|れ|させ|ず)/.test(following) ? "こ" : "き";
}

const ruby = (kanji, kana) => element("ruby", {}, kanji, element("rt", {}, kana));
