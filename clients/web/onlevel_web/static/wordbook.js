// A learner's words in one language: an imported deck, and the words marked on the page as known or
// unknown. A mark takes precedence over the deck.

export const markOf = ({ marks }, lemma) => marks.find((mark) => mark.lemma === lemma);

/** `known` is true, false, or null to remove the mark. */
export function setMark(book, { lemma, reading, gloss }, known) {
  book.marks = book.marks.filter((mark) => mark.lemma !== lemma);
  if (known !== null) book.marks.push({ lemma, reading, gloss, known });
}

export function stateOf(book, word) {
  const mark = markOf(book, word.lemma);
  if (mark) return mark.known ? null : "marked";
  return word.missed ? "hard" : null;
}

export function vocabularyOf({ deck, marks }) {
  const isKnown = new Map([
    ...(deck?.known ?? []).map((word) => [word, true]),
    ...(deck?.unknown ?? []).map((word) => [word, false]),
    ...marks.map((mark) => [mark.lemma, mark.known]),
  ]);
  const side = (known) => [...isKnown.keys()].filter((word) => isKnown.get(word) === known);
  return { known: side(true), unknown: side(false), replaces_level: deck?.replacesLevel ?? false };
}

export function asWordList(book) {
  const { known, unknown } = vocabularyOf(book);
  return listFile([...known.map((w) => [w, "known"]), ...unknown.map((w) => [w, "unknown"])]);
}

/** A card for each word marked as not known, with its reading and meaning on the back. */
export function asAnkiCards({ marks }) {
  const cards = marks.filter((mark) => !mark.known);
  return listFile(cards.map((mark) => [mark.lemma, "unknown", meaningOf(mark)]));
}

export const meaningOf = ({ lemma, reading, gloss }) =>
  [reading !== lemma && reading, gloss].filter(Boolean).join(" · ");

/** onlevel's own format, for `--known`. Anki imports it too, with the mark as a tag. */
function listFile(rows) {
  const cell = (text) => (/^#|["\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const lines = rows.map((row) => `${row.map(cell).join("\t")}\n`);
  return `#onlevel:1\n#separator:tab\n#html:false\n#tags column:2\n${lines.join("")}`;
}
