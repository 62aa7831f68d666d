// The conversation page's settings, marked words and deck.

import { readWords, score } from "./api.js";
import { byId, download, element, fill, iconButton, notify } from "./dom.js";
import { LANGUAGES, languageOf } from "./languages.js";
import { canSpeak } from "./speech.js";
import { asAnkiCards, asWordList, meaningOf, setMark, vocabularyOf } from "./wordbook.js";

const SWITCHES = ["compare", "furigana", "speak"];

/** Attaches the controls' handlers, and returns a function that renders the current state. */
export function mountSidebar(store, onCompare) {
  const language = () => languageOf(store.state.level);
  const book = () => store.state[language()];
  const setLevel = (level) => store.update((state) => (state.level = level));

  for (const name of SWITCHES) {
    byId(name).onchange = ({ target }) => store.update((state) => (state[name] = target.checked));
  }
  byId("compare").addEventListener("change", onCompare);
  byId("speak").parentElement.hidden = !canSpeak;
  byId("export-list").onclick = () => download(`words-${language()}.txt`, asWordList(book()));
  byId("export-cards").onclick = () => download(`cards-${language()}.txt`, asAnkiCards(book()));
  byId("deck-only").onchange = ({ target }) =>
    store.update(() => (book().deck.replacesLevel = target.checked));
  byId("deck-remove").onclick = () => store.update(() => (book().deck = null));
  byId("deck-choose").onclick = () => byId("deck-file").click();
  byId("deck-file").onchange = async ({ target }) => {
    const [file] = target.files;
    const { level } = store.state;
    const options = { level, learned_only: byId("learned").checked, field: byId("field").value };
    byId("deck-status").textContent = `Reading ${file.name}…`;
    try {
      const deck = { name: file.name, replacesLevel: false, ...(await readWords(file, options)) };
      // Scoring an empty text makes the server validate the deck now. Otherwise an invalid deck
      // would be saved, and every later message would fail.
      const vocabulary = vocabularyOf({ ...store.state[languageOf(level)], deck });
      await score("", { level, vocabulary });
      store.update((state) => (state[languageOf(level)].deck = deck));
      byId("deck-status").textContent = "";
    } catch (error) {
      byId("deck-status").textContent = error.message;
    }
    target.value = "";
  };

  function markChip(mark) {
    const lang = language();
    const set = (known) => store.update((state) => setMark(state[lang], mark, known));
    const remove = () => (set(null), notify(`Removed ${mark.lemma}.`, () => set(mark.known)));
    return element(
      "li",
      { class: mark.known ? "known" : "marked", title: meaningOf(mark) },
      element("b", { lang }, mark.lemma),
      mark.known && element("small", {}, "known"),
      iconButton("close", `Remove ${mark.lemma}`, remove),
    );
  }

  return () => {
    const { marks, deck } = book();
    const languages = Object.entries(LANGUAGES).map(([code, { name, levels }]) => {
      const lastLevel = store.state[code].rounds.at(-1)?.level ?? Object.keys(levels)[0];
      return choice("language", name, code === language(), () => setLevel(lastLevel));
    });
    const levels = Object.keys(LANGUAGES[language()].levels).map((level) =>
      choice("level", level, level === store.state.level, () => setLevel(level)),
    );
    fill(byId("languages"), languages);
    fill(byId("levels"), levels);
    fill(byId("marks"), marks.toReversed().map(markChip));
    for (const name of SWITCHES) byId(name).checked = store.state[name];
    byId("furigana").parentElement.hidden = language() !== "ja";
    byId("export-list").disabled = !marks.length && !deck;
    byId("export-cards").disabled = marks.every((mark) => mark.known);
    byId("deck").hidden = !deck;
    byId("deck-name").textContent = deck?.name;
    byId("deck-summary").textContent = deck?.summary;
    byId("deck-only").checked = deck?.replacesLevel;
  };
}

function choice(name, label, checked, onchange) {
  const input = element("input", { type: "radio", name, checked, onchange, "data-key": label });
  return element("label", {}, input, label);
}
