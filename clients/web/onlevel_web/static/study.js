// Study mode. Sessions are stored in the same format that is exported for `onlevel eval study`.

import { generate } from "./api.js";
import { mountComposer } from "./composer.js";
import { button, byId, element, fill } from "./dom.js";
import { LANGUAGES, languageOf } from "./languages.js";
import { passage, unfinished } from "./passage.js";
import { speak } from "./speech.js";
import { openStore } from "./store.js";
import { ratingsForm, sessionList, setupForm, thanks } from "./study-forms.js";

const METHODS = ["baseline", "detailed", "overgenerate", "fudge"];
const ROUNDS = 6;
const TOPICS_OFFERED = 3;

const store = openStore("onlevel.study", { version: 1, open: null, sessions: [] }, render);
const setComposer = mountComposer(byId("composer"), { onSend: send });
const sessionNamed = (name) => store.state.sessions.find(({ id }) => id === name);
const session = () => sessionNamed(store.state.open);
const conversation = () => session().conversations.find(({ ratings }) => !ratings);
const language = () => languageOf(session().level);

/** The message that awaits its reply, and the error if none came. */
let pending = null;

function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}

function begin({ participant, level, speak }) {
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const conversations = shuffled(METHODS).map((method) => ({ method, topic: null, rounds: [] }));
  const topics = shuffled(Object.keys(LANGUAGES[languageOf(level)].topics));
  const started = new Date().toISOString();
  const format = { format: "onlevel-study", version: 1, id, started };
  store.update((state) => {
    state.sessions.push({ ...format, participant, level, speak, topics, conversations });
    state.open = id;
  });
}

async function send(message) {
  const { id, level } = session();
  const { method, rounds } = conversation();
  const own = (pending = { message });
  render();
  try {
    // No reply is shown until it is complete. `overgenerate` cannot stream, so streaming the other
    // methods would let the participant identify it.
    const { text, seed, words } = await generate({ rounds, message, level, method });
    if (pending !== own || store.state.open !== id) return;
    const spans = words.map(({ start, end }) => ({ start, end }));
    const round = { message, text, seed, words: spans, marked: [], understood: null };
    pending = null;
    store.update(() => conversation().rounds.push(round));
    byId("rounds").querySelector(".round:last-of-type .word")?.focus();
    if (session().speak) speak(text, language());
  } catch (error) {
    own.error = error.message;
    render();
  }
}

function render() {
  const current = session() && conversation();
  const judged = current?.rounds.filter((round) => round.understood !== null).length;
  const talking = Boolean(current?.rounds.length) && judged < ROUNDS;
  byId("pause").hidden = !session();
  byId("composer").hidden = !talking;
  byId("progress").textContent = current ? progress(current, judged) : "Study mode";
  if (talking) {
    setComposer({ language: language(), busy: Boolean(pending) || judged < current.rounds.length });
  }
  if (!session()) fill(byId("rounds"), setupForm(begin), sessionList(store));
  else if (!current) fill(byId("rounds"), thanks(session()));
  else if (!current.rounds.length && !pending) fill(byId("rounds"), topicChoice());
  else fill(byId("rounds"), current.rounds.map(roundView), nextStep(judged));
}

function progress(current, judged) {
  const number = session().conversations.indexOf(current) + 1;
  const step = judged < ROUNDS ? `Round ${judged + 1} of ${ROUNDS}` : "Ratings";
  return `Tutor ${number} of ${METHODS.length} · ${step}`;
}

function topicChoice() {
  const used = session().conversations.flatMap(({ topic, ratings }) => (ratings ? [topic] : []));
  const offered = session().topics.filter((topic) => !used.includes(topic));
  const choose = (topic) => () => {
    store.update(() => (conversation().topic = topic));
    send(LANGUAGES[language()].topics[topic]);
  };
  const choices = offered.slice(0, TOPICS_OFFERED).map((topic) => button(topic, choose(topic)));
  return element(
    "section",
    { class: "welcome" },
    element("h2", {}, "Choose a topic"),
    element("p", {}, "After each reply, press or select whatever you did not understand."),
    element("div", { class: "topics", lang: language() }, choices),
  );
}

function roundView(round, index) {
  const isMarked = (word) => round.marked.some(({ start }) => start === word.start);
  const onPress = (word) => {
    const others = round.marked.filter(({ start }) => start !== word.start);
    store.update(() => (round.marked = isMarked(word) ? others : [...others, word]));
  };
  const stateOf = (word) => (isMarked(word) ? "marked" : null);
  const text = passage(round, { key: index, language: language(), stateOf, onPress });
  text.onmouseup = () => {
    const selection = getSelection();
    if (selection.isCollapsed) return;
    const selected = (word, i) => selection.containsNode(text.children[i].firstChild, true);
    const marked = round.words.filter((word, i) => isMarked(word) || selected(word, i));
    store.update(() => (round.marked = marked));
  };
  const answer = (label, understood) => {
    const record = () => {
      store.update(() => (round.understood = understood));
      byId("composer").firstChild.focus();
      byId("log").scrollTop = 0;
    };
    return button(label, record, { "aria-pressed": String(round.understood === understood) });
  };
  const question = element("span", {}, "Mark what was unclear. Did you understand it overall?");
  return exchange(
    round.message,
    text,
    element("footer", { class: "verdict" }, question, answer("Yes", true), answer("No", false)),
  );
}

function nextStep(judged) {
  if (judged === ROUNDS) {
    return ratingsForm((ratings) => store.update(() => (conversation().ratings = ratings)));
  }
  if (!pending) return null;
  const { message, error } = pending;
  if (!error) return exchange(message, unfinished("", language()));
  const retry = button("Try again", () => send(message));
  return exchange(message, element("p", { class: "error", role: "alert" }, error), retry);
}

function exchange(message, ...reply) {
  const asked = element("p", { class: "message", lang: language() }, message);
  return element("section", { class: "round" }, asked, element("article", { class: "card" }, reply));
}

byId("pause").onclick = () => {
  pending = null;
  store.update((state) => (state.open = null));
};

render();
