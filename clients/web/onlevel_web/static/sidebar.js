// The conversation page's settings and marked words.

import "./drawer.js";
import { currentBook, store, updateBook } from "./chat-store.js";
import { renderDecks } from "./decks.js";
import { byId, download, element, iconButton } from "./dom.js";
import { catchUp } from "./judging.js";
import { LANGUAGES } from "./languages.js";
import { notify } from "./notice.js";
import { fill } from "./patch.js";
import { canSpeak } from "./speech.js";
import { asAnkiCards, asWordList, meaningOf, removeMark, unknownMarks } from "./wordbook.js";

// Each switch's id is the name of its setting. Some settings are shared, and some are a language's.
const SHARED_SWITCHES = ["compare", "furigana", "speak"];
const SWITCHES = [...SHARED_SWITCHES, "decksOnly", "practiseMarks", "practiseDue"];
const settingsWith = (name) => (SHARED_SWITCHES.includes(name) ? store.state : currentBook());
const LOOK_UP_WAIT_MS = 3000;

for (const name of SWITCHES) {
  byId(name).onchange = ({ target: { checked } }) => {
    store.update(() => (settingsWith(name)[name] = checked));
    catchUp();
  };
}
byId("speak").parentElement.hidden = !canSpeak;
byId("export-list").onclick = () =>
  download(`words-${store.state.language}.txt`, asWordList(currentBook()));
byId("export-cards").onclick = async () => {
  const { language } = store.state;
  // A word that was marked a moment ago may still be waiting for its meaning.
  await Promise.race([catchUp(), new Promise((resolve) => setTimeout(resolve, LOOK_UP_WAIT_MS))]);
  download(`cards-${language}.txt`, asAnkiCards(store.state[language]));
};

export function renderSidebar() {
  const [{ language }, book] = [store.state, currentBook()];
  const languages = Object.entries(LANGUAGES).map(([code, { name }]) => {
    const choose = () => (store.update((state) => (state.language = code)), catchUp());
    return choice("language", name, code === language, choose);
  });
  const levels = Object.keys(LANGUAGES[language].levels).map((level) =>
    choice("level", level, level === book.level, () => updateBook((book) => (book.level = level))),
  );
  fill(byId("languages"), languages);
  fill(byId("levels"), levels);
  fill(byId("marks"), book.marks.toReversed().map(markChip));
  for (const name of SWITCHES) byId(name).checked = settingsWith(name)[name];
  byId("furigana").parentElement.hidden = language !== "ja";
  byId("export-list").disabled = !book.marks.length && !book.decks.length;
  byId("export-cards").disabled = !unknownMarks(book).length;
  byId("practiseMarks").parentElement.hidden = !unknownMarks(book).length;
  renderDecks();
}

function markChip(mark) {
  const [{ language }, { lemma }] = [store.state, mark];
  const restore = (book) => (removeMark(book, lemma), book.marks.push(mark));
  const remove = () => {
    updateBook((book) => removeMark(book, lemma));
    notify(`Removed ${lemma}.`, () => updateBook(restore, language));
  };
  return element(
    "li",
    { class: mark.known ? "known" : "marked", title: meaningOf(mark), "data-key": lemma },
    element("b", { lang: language }, lemma),
    mark.known && element("small", {}, "known"),
    iconButton("close", `Remove ${lemma}`, remove),
  );
}

function choice(name, label, checked, onchange) {
  const input = element("input", { type: "radio", name, checked, onchange });
  return element("label", { "data-key": label }, input, label);
}
