// One round in study mode: a reply, the words that the participant marks in it, and their verdict.

import { button, element } from "./dom.js";
import { onWordsSelected } from "./dragging.js";
import { languageOf } from "./languages.js";
import { passage } from "./passage.js";
import { findSession, updateTalk } from "./study-store.js";

const isMarked = (round, word) => round.marked.some(({ start }) => start === word.start);

/** `onJudged` is called when the round gets its first verdict. */
export function roundView(session, round, index, onJudged) {
  const update = (change) => updateTalk(session, (talk) => change(talk.rounds[index]));
  const stateOf = (word) => (isMarked(round, word) ? "marked" : null);
  const onPress = (word) =>
    update((round) => {
      const others = round.marked.filter(({ start }) => start !== word.start);
      round.marked = isMarked(round, word) ? others : [...others, word];
    });
  const answer = (label, understood) => {
    const record = () => {
      const isFirst = round.understood === null;
      update((round) => (round.understood = understood));
      if (isFirst) onJudged();
    };
    return button(label, record, { "aria-pressed": String(round.understood === understood) });
  };
  const question = element("span", {}, "Mark what was unclear. Did you understand it overall?");
  return exchange(session, index, round.message, [
    passage(round, { language: languageOf(session.level), stateOf, onPress }),
    element("footer", { class: "verdict" }, question, answer("Yes", true), answer("No", false)),
  ]);
}

export function exchange({ level }, index, message, reply) {
  const asked = element("p", { class: "message", lang: languageOf(level) }, message);
  const card = element("article", { class: "card" }, reply);
  return element("section", { class: "round", "data-key": index }, asked, card);
}

onWordsSelected((section, selected) =>
  updateTalk(findSession(), (talk) => {
    const round = talk.rounds[section.dataset.key];
    round.marked = round.words.filter((word, i) => isMarked(round, word) || selected.includes(i));
  }),
);
