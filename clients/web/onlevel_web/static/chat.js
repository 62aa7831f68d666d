// The conversation page.

import { currentBook, passageKey, randomId, store, updateBook } from "./chat-store.js";
import { mountComposer } from "./composer.js";
import { button, byId, element } from "./dom.js";
import { catchUp } from "./judging.js";
import { LANGUAGES } from "./languages.js";
import { notify } from "./notice.js";
import { fill } from "./patch.js";
import { replyCard, writeCard } from "./reply.js";
import { renderSidebar } from "./sidebar.js";
import { nextTargets } from "./wordbook.js";
import { failures, jobs, stopWriting } from "./writer.js";

// Every change draws the page again, so a long conversation shows its earlier rounds on request.
const ROUNDS_A_PAGE = 100;
let roundsShown = ROUNDS_A_PAGE;

const composer = mountComposer(byId("composer"), "onlevel.chat.drafts", {
  onSend: send,
  onRewrite: rewrite,
  onStop: stopWriting,
});

function partsOf(round) {
  if (round.original) return ["fudge", "original"];
  return store.state.compare ? ["fudge", "baseline"] : ["fudge"];
}

function send(message) {
  addRound({ message, targets: nextTargets(currentBook()) });
  byId("log").scrollTop = 0;
}

function rewrite(text) {
  addRound({ original: { text } });
  catchUp();
  byId("rounds").lastChild.scrollIntoView();
}

function addRound(fields) {
  failures.clear();
  updateBook((book) => book.rounds.push({ seed: randomId(), level: book.level, ...fields }));
  answerLatest();
}

function answerLatest() {
  const round = currentBook().rounds.at(-1);
  for (const part of round ? partsOf(round) : []) {
    if (!round[part] && !jobs.has(passageKey(round, part))) writeCard(round, part);
  }
}

function edit(round) {
  jobs.get(passageKey(round, "baseline"))?.stop();
  composer.takeBack(round.message ?? round.original.text);
  updateBook((book) => (book.rounds = book.rounds.filter(({ seed }) => seed !== round.seed)));
}

function render() {
  const { language } = store.state;
  const { level, rounds } = currentBook();
  const marks = new Map(currentBook().marks.map((mark) => [mark.lemma, mark]));
  const views = rounds.slice(-roundsShown).map((each) => roundView(each, rounds.at(-1), marks));
  const showEarlier = () => ((roundsShown += ROUNDS_A_PAGE), render());
  const earlier = rounds.length > roundsShown && button("Show earlier messages", showEarlier);
  byId("level-name").textContent = `${level} · ${LANGUAGES[language].levels[level]}`;
  byId("clear").disabled = !rounds.length;
  fill(byId("rounds"), earlier, rounds.length ? views : welcome(language));
  composer.show({ conversation: language, language, writing: jobs.size > 0 });
  renderSidebar();
}

function roundView(round, latest, marks) {
  // A message that got no reply went to the tutor with the next one, and needs no empty card.
  const wasPassedOn = round !== latest && !round.fudge && !round.original && !round.isTooLong;
  const cards = partsOf(round).map((part) => {
    const job = jobs.get(passageKey(round, part));
    if (wasPassedOn && !job && !round[part]) return null;
    const onEdit = part === "fudge" && (() => edit(round));
    return replyCard(round, part, { job, marks, onEdit });
  });
  return element(
    "section",
    { class: "round", "data-key": round.seed },
    round.message && element("p", { class: "message", lang: store.state.language }, round.message),
    cards.some(Boolean) && element("div", { class: "cards" }, cards),
  );
}

function welcome(lang) {
  const { greeting, topics } = LANGUAGES[lang];
  const start = (opener) => () => (send(opener), composer.focus());
  const choices = Object.entries(topics).map(([name, opener]) => button(name, start(opener)));
  return element(
    "section",
    { class: "welcome" },
    element("h2", { lang }, greeting),
    element("p", {}, "Pick a topic, write anything, or paste a text to rewrite at your level."),
    element("div", { class: "topics", lang }, choices),
  );
}

byId("compare").addEventListener("change", answerLatest);
byId("clear").onclick = () => {
  stopWriting();
  const [{ language }, { rounds }] = [store.state, currentBook()];
  updateBook((book) => (book.rounds = []));
  const undo = () => (updateBook((book) => book.rounds.unshift(...rounds), language), catchUp());
  notify("Conversation cleared. Your words are kept.", undo);
};

store.redraw = render;
render();
catchUp();
