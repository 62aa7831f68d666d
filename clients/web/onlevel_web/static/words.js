// A passage that teaches: its hard words are highlighted and listed, and a tap on any word marks it
// and shows its meaning beside it.

import { store, updateBook } from "./chat-store.js";
import { button, element, iconButton } from "./dom.js";
import { catchUp } from "./judging.js";
import { passage } from "./passage.js";
import { meaningOf, setMark, unmark } from "./wordbook.js";

const ENTRIES_SHOWN = 8;
const MAX_SENTENCE_LENGTH = 300;

const unfolded = new Set();
/** The word whose meaning is shown, as its passage's key and its offset. */
let opened = null;

function close() {
  if (!opened) return;
  opened = null;
  store.redraw();
}
document.querySelector("main").onclick = ({ target }) => {
  if (!target.closest(".word, .meaning")) close();
};
addEventListener("keydown", ({ key }) => key === "Escape" && close());

/** `marks` maps each marked lemma to its mark. */
export function stateOf(word, marks) {
  const mark = marks.get(word.lemma);
  if (mark) return mark.known ? null : "marked";
  return word.missed ? "hard" : null;
}

/** Only a passage that `isListed` is followed by the list. The others would need a long one. */
export function teachingPassage(key, shown, marks, isListed) {
  const { language, furigana } = store.state;
  const { text, words = [] } = shown;
  const state = (word) => stateOf(word, marks);
  const explained = (word) => ({ ...word, gloss: word.gloss || marks.get(word.lemma)?.gloss });
  const current = opened?.key === key && words.find((word) => word.start === opened.start);
  const onPress = (word) => {
    const isMarked = state(word) === "marked";
    if (isMarked && word === current) return takeBack(word);
    opened = { key, start: word.start };
    // The first tap on a word that is already marked only shows its meaning.
    if (isMarked) return store.redraw();
    updateBook((book) => setMark(book, { ...word, sentence: sentenceAt(text, word) }, false));
    catchUp();
  };
  const toLearn = () => [...words, ...constructions(shown)].filter(state).map(explained);
  return [
    passage(shown, { language, furigana, stateOf: state, opened: current, onPress }),
    current && meaningView(explained(current)),
    isListed && glossary(key, toLearn(), state),
  ];
}

/** Hard grammar, in the shape of words. A helper verb's gloss already names its construction. */
function constructions({ text, words, grammar = [] }) {
  const unexplained = grammar.filter(({ name }) => !words.some((word) => word.gloss === name));
  return unexplained.map(({ name, start, end, ...rest }) => {
    return { ...rest, lemma: name, gloss: `grammar: ${[...text].slice(start, end).join("")}` };
  });
}

function takeBack(word) {
  opened = null;
  updateBook((book) => unmark(book, word.lemma));
}

function markKnown(word) {
  opened = null;
  updateBook((book) => setMark(book, word, true));
}

function sentenceAt(text, { start }) {
  const sentences = new Intl.Segmenter(store.state.language, { granularity: "sentence" });
  const offset = [...text].slice(0, start).join("").length;
  const sentence = sentences.segment(text).containing(offset).segment.trim();
  return sentence.length <= MAX_SENTENCE_LENGTH ? sentence : undefined;
}

const entry = (word) => [
  element("b", { lang: store.state.language }, word.lemma),
  word.level && element("small", {}, word.level),
  meaningOf(word) && element("span", {}, meaningOf(word)),
];

function meaningView(word) {
  const missing = word.gloss === "" && element("span", {}, "The dictionary has no meaning for it.");
  const choose = (change) => () => (document.querySelector(".opened").focus(), change(word));
  const choices = [button("I know it", choose(markKnown)), button("Unmark", choose(takeBack))];
  return element(
    "div",
    { class: "meaning", "data-key": "meaning" },
    element("p", { role: "status" }, entry(word), missing),
    element("footer", {}, choices),
  );
}

function glossary(key, words, state) {
  const distinct = [...new Map(words.map((word) => [word.lemma, word])).values()];
  const shown = unfolded.has(key) ? distinct : distinct.slice(0, ENTRIES_SHOWN);
  const entries = shown.map((word) => {
    const tick = iconButton("check", `I know ${word.lemma}`, keepingPlace(() => markKnown(word)));
    return element("li", { class: state(word), "data-key": word.lemma }, entry(word), tick);
  });
  const unfold = keepingPlace(() => (unfolded.add(key), store.redraw()));
  const folded = distinct.length - shown.length;
  const more = folded > 0 && element("li", { class: "more" }, button(`${folded} more`, unfold));
  return element("ul", { class: "chips", "aria-label": "Words to learn" }, entries, more);
}

/** A handler for a button that removes its own list item. The focus goes to the next item. */
function keepingPlace(change) {
  return ({ target }) => {
    const [list, item] = [target.closest("ul"), target.closest("li")];
    const place = [...list.children].indexOf(item);
    change();
    list.children[place]?.querySelector("button").focus({ preventScroll: true });
  };
}
