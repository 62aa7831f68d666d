// The sidebar's decks: loading a file, answering the server's questions about it, and removing one.

import { readWords, score } from "./api.js";
import { currentBook, randomId, store, updateBook } from "./chat-store.js";
import { button, byId, element, iconButton } from "./dom.js";
import { catchUp } from "./judging.js";
import { LANGUAGES } from "./languages.js";
import { notify } from "./notice.js";
import { fill } from "./patch.js";
import { dueWords, vocabularyOf } from "./wordbook.js";

const showStatus = (...content) => fill(byId("deck-status"), ...content);

byId("deck-choose").onclick = () => byId("deck-file").click();
byId("deck-file").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = "";
  const field = byId("field").value.trim();
  load(file, store.state.language, field ? [["field", field]] : []);
};

/** `answers` are query parameters, as pairs, that say how to read the file. */
async function load(file, language, answers) {
  const { level } = store.state[language];
  showStatus(element("p", {}, `Reading ${file.name}…`));
  try {
    const query = [["level", level], ["learned_only", byId("learned").checked], ...answers];
    const deck = { id: randomId(), name: file.name, ...(await readWords(file, query)) };
    // Scoring an empty text makes the server validate the words now. Otherwise too many would be
    // saved, and every later message would fail.
    const book = store.state[language];
    const decks = [...book.decks.filter(({ name }) => name !== deck.name), deck];
    await score({ text: "", level, vocabulary: vocabularyOf({ ...book, decks }) });
    showStatus();
    add(deck, language);
  } catch (error) {
    // What the server says of a file that it can't read is meant for the learner.
    const isAboutFile = [400, 413].includes(error.status);
    const cause = error.details?.replace(/^(file|vocabulary): /, "");
    const message = element("p", {}, isAboutFile ? `${file.name}: ${cause}` : error.message);
    showStatus(message, error.choices && question(error, file, language, answers));
    byId("deck-status").scrollIntoView({ block: "nearest" });
  }
}

/** A file with the name of a loaded deck is taken for a newer export of it. */
function add(deck, language) {
  const old = store.state[language].decks.find(({ name }) => name === deck.name);
  if (!swap(old, deck, language)) {
    swap(deck, old, language);
    notify(`The browser has no room for ${deck.name}.`);
  } else if (old) notify(`Replaced ${deck.name}.`, () => swap(deck, old, language));
}

/** Either deck may be missing. Returns false if the browser had no room for the change. */
function swap(outgoing, incoming, language) {
  const isKept = ({ name }) => name !== (outgoing ?? incoming).name;
  const change = (book) => (book.decks = book.decks.filter(isKept).concat(incoming ?? []));
  const fitted = updateBook(change, language);
  catchUp();
  return fitted;
}

function question({ code, param, choices }, file, language, answers) {
  const type = code === "ambiguous_status" ? "checkbox" : "radio";
  const options = choices.map(({ value, examples }) => {
    const input = element("input", { type, name: param, value, required: type === "radio" });
    const sample = element("small", {}, examples.join(", "));
    return element("label", {}, input, element("b", {}, value || "(empty)"), sample);
  });
  const onsubmit = (event) => {
    event.preventDefault();
    const earlier = answers.filter(([name]) => name !== param);
    load(file, language, [...earlier, ...new FormData(event.target)]);
  };
  const other = Object.keys(LANGUAGES).find((each) => each !== language);
  const loadAsOther = () => {
    store.update((state) => (state.language = other));
    load(file, other, answers);
  };
  const switcher = button(`Load it for ${LANGUAGES[other].name}`, loadAsOther);
  const submit = element("button", {}, "Load");
  return element("form", { onsubmit }, code === "other_language" && switcher, options, submit);
}

export function renderDecks() {
  const { decks } = currentBook();
  const due = dueWords(currentBook()).length;
  fill(byId("decks"), decks.map(deckView));
  byId("decksOnly").parentElement.hidden = !decks.length;
  byId("practiseDue").parentElement.hidden = !due;
  byId("due-count").textContent = due;
}

function deckView(deck) {
  const { language } = store.state;
  const remove = () => {
    swap(deck, null, language);
    notify(`Removed ${deck.name}.`, () => swap(null, deck, language));
  };
  const removeButton = iconButton("close", `Remove the deck ${deck.name}`, remove);
  const header = element("header", {}, element("b", {}, deck.name), removeButton);
  const summary = element("p", {}, deck.summary);
  return element("li", { class: "card", "data-key": deck.id }, header, summary);
}
