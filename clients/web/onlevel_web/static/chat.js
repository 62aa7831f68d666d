// The conversation page.

import { generate, score } from "./api.js";
import { mountComposer } from "./composer.js";
import { button, byId, element, fill, notify } from "./dom.js";
import { LANGUAGES, languageOf } from "./languages.js";
import { replyCard } from "./reply.js";
import { mountSidebar } from "./sidebar.js";
import { speak } from "./speech.js";
import { openStore } from "./store.js";
import { setMark, vocabularyOf } from "./wordbook.js";

// A round is { seed, level, message, fudge?, baseline? }, and a reply is { text, words }.
// A book holds one language's conversation, marked words and deck.
const emptyBook = () => ({ rounds: [], marks: [], deck: null });
const initial = { version: 1, level: "A1", compare: false, furigana: true, speak: false };
const store = openStore("onlevel.chat", { ...initial, ja: emptyBook(), en: emptyBook() }, render);

/** The replies that are still streaming or have failed, keyed by `draftKey`. */
const drafts = new Map();
const draftKey = (round, method) => `${round.seed}-${method}`;
const writing = () => [...drafts.values()].filter((draft) => !draft.error);
const stop = () => writing().forEach((draft) => draft.stopper.abort());
const language = () => languageOf(store.state.level);
const methods = () => (store.state.compare ? ["fudge", "baseline"] : ["fudge"]);

const setComposer = mountComposer(byId("composer"), { onSend: send, onStop: stop });
const renderSidebar = mountSidebar(store, () => answer(store.state[language()].rounds.at(-1)));

function send(message) {
  const round = { seed: Math.floor(Math.random() * 2 ** 31), level: store.state.level, message };
  store.update((state) => state[language()].rounds.push(round));
  answer(round);
  byId("log").scrollTop = 0;
}

function answer(round) {
  for (const method of round ? methods() : []) {
    if (!round[method] && !drafts.has(draftKey(round, method))) write(round, method);
  }
}

async function write(round, method) {
  const { seed, level, message } = round;
  const [key, lang] = [draftKey(round, method), languageOf(level)];
  // The round is looked up on every use, because another tab may have replaced the state.
  const position = () => store.state[lang].rounds.findIndex((other) => other.seed === seed);
  const answered = store.state[lang].rounds.slice(0, position()).filter(({ fudge }) => fudge);
  const rounds = answered.map(({ message, fudge }) => ({ message, text: fudge.text }));
  const vocabulary = vocabularyOf(store.state[lang]);
  const draft = { text: "", stopper: new AbortController() };
  const onText = (piece) => {
    draft.text += piece;
    byId(key)?.querySelector(".writing").append(piece);
  };
  drafts.set(key, draft);
  render();
  try {
    const { signal } = draft.stopper;
    const request = { rounds, message, level, method, seed, vocabulary, onText, signal };
    const { words } = await generate(request).catch((error) => {
      if (!signal.aborted) throw error;
      if (!draft.text) throw new Error("Stopped.");
      return score(draft.text, request);
    });
    for (const word of words) if (word.gloss_from_model) word.gloss += " (from the model)";
    drafts.delete(key);
    store.update((state) => {
      if (position() >= 0) state[lang].rounds[position()][method] = { text: draft.text, words };
    });
    if (method === "fudge") announce(draft.text, lang);
  } catch (error) {
    draft.error = error.message;
    render();
  }
}

function announce(text, lang) {
  fill(byId("spoken"), element("span", { lang }, text));
  if (store.state.speak) speak(text, lang);
}

function render() {
  const { level } = store.state;
  const { rounds } = store.state[language()];
  byId("level-name").textContent = `${level} · ${LANGUAGES[language()].levels[level]}`;
  byId("clear").disabled = !rounds.length;
  fill(byId("rounds"), rounds.length ? rounds.map(roundView) : welcome());
  setComposer({ language: language(), busy: writing().length > 0 });
  renderSidebar();
}

function roundView(round) {
  const lang = language();
  const cards = methods().map((method) => {
    const [key, reply] = [draftKey(round, method), round[method]];
    return replyCard({
      key,
      reply,
      draft: drafts.get(key),
      title: method === "fudge" ? `At your level, ${round.level}` : "Without control",
      method,
      language: lang,
      furigana: store.state.furigana,
      book: store.state[lang],
      onMark: (word, known) => store.update((state) => setMark(state[lang], word, known)),
      onWrite: () => write(round, method),
    });
  });
  const message = element("p", { class: "message", lang }, round.message);
  return element("section", { class: "round" }, message, element("div", { class: "cards" }, cards));
}

function welcome() {
  const { greeting, topics } = LANGUAGES[language()];
  const start = (opener) => () => (send(opener), byId("composer").firstChild.focus());
  const choices = Object.entries(topics).map(([name, opener]) => button(name, start(opener)));
  return element(
    "section",
    { class: "welcome" },
    element("h2", { lang: language() }, greeting),
    element("p", {}, "Pick a topic or write anything. Replies stay at your level."),
    element("div", { class: "topics", lang: language() }, choices),
  );
}

byId("clear").onclick = () => {
  const lang = language();
  const { rounds } = store.state[lang];
  stop();
  store.update((state) => (state[lang].rounds = []));
  const undo = () => store.update((state) => state[lang].rounds.unshift(...rounds));
  notify("Conversation cleared. Your words are kept.", undo);
};

render();
