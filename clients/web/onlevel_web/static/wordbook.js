// A learner's words in one language: imported decks, and the words marked on the page as known or
// unknown. A mark takes precedence over the decks, and a later deck over an earlier one.
//
// A deck is { id, name, summary, known, unknown, due }.
// A mark is { lemma, known, wasKnown?, reading?, gloss?, sentence? }.

// The server's limit. One longer word would make it refuse every request.
const MAX_WORD_LENGTH = 100;
const TARGETS_A_REPLY = 3;

export function setMark(book, { lemma, reading, gloss, sentence }, known) {
  const old = book.marks.find((mark) => mark.lemma === lemma);
  const details = { reading, gloss: gloss || old?.gloss, sentence: sentence ?? old?.sentence };
  removeMark(book, lemma);
  book.marks.push({ lemma, known, wasKnown: old?.known, ...details });
}

/** Takes back a "not known" mark. A word that was marked as known before is known again. */
export function unmark(book, lemma) {
  const mark = book.marks.find((mark) => mark.lemma === lemma);
  if (mark?.wasKnown) mark.known = true;
  else removeMark(book, lemma);
}

export function removeMark(book, lemma) {
  book.marks = book.marks.filter((mark) => mark.lemma !== lemma);
}

export const unknownMarks = ({ marks }) => marks.filter((mark) => !mark.known);
export const dueWords = ({ decks }) => [...new Set(decks.flatMap((deck) => deck.due))];

export function vocabularyOf({ decks, decksOnly, marks }) {
  const isKnown = new Map([
    ...decks.flatMap(({ known, unknown }) => [
      ...known.map((word) => [word, true]),
      ...unknown.map((word) => [word, false]),
    ]),
    ...marks.map((mark) => [mark.lemma, mark.known]),
  ]);
  const words = [...isKnown.keys()].filter((word) => word.length <= MAX_WORD_LENGTH);
  const side = (known) => words.filter((word) => isKnown.get(word) === known);
  return { known: side(true), unknown: side(false), replaces_level: decksOnly && decks.length > 0 };
}

/**
 * The words for the tutor to work into its next reply: those that have had the fewest turns. A word
 * that was asked for but not used comes round again sooner than one that was used.
 */
export function nextTargets(book) {
  const marked = book.practiseMarks ? unknownMarks(book).map((mark) => mark.lemma) : [];
  const words = new Set([...marked.toReversed(), ...(book.practiseDue ? dueWords(book) : [])]);
  const past = book.rounds.flatMap((round) => [round.targets ?? [], round.fudge?.practised ?? []]);
  const turnsOf = Map.groupBy(past.flat(), (word) => word);
  const turns = (word) => turnsOf.get(word)?.length ?? 0;
  return [...words].sort((a, b) => turns(a) - turns(b)).slice(0, TARGETS_A_REPLY);
}

export function asWordList(book) {
  const { known, unknown } = vocabularyOf(book);
  return listFile([...known.map((w) => [w, "known"]), ...unknown.map((w) => [w, "unknown"])]);
}

/** The back of a card has the reading and meaning, or failing those the sentence that it was in. */
export function asAnkiCards(book) {
  const back = (mark) => meaningOf(mark) || (mark.sentence ?? "");
  return listFile(unknownMarks(book).map((mark) => [mark.lemma, "unknown", back(mark)]));
}

export const meaningOf = ({ lemma, reading, gloss }) =>
  [reading !== lemma && reading, gloss].filter(Boolean).join(" · ");

/** onlevel's own format, for `--known`. Anki imports it too, with the mark as a tag. */
function listFile(rows) {
  const cell = (text) => (/^#|["\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const lines = rows.map((row) => `${row.map(cell).join("\t")}\n`);
  return `#onlevel:1\n#separator:tab\n#html:false\n#tags column:2\n${lines.join("")}`;
}
