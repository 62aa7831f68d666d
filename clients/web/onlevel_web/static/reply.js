// One reply on the conversation page, with the words in it that need explaining.

import { button, element, iconButton } from "./dom.js";
import { passage, unfinished } from "./passage.js";
import { canSpeak, speak } from "./speech.js";
import { meaningOf, stateOf } from "./wordbook.js";

const ENTRIES_SHOWN = 8;
const unfolded = new Set();

export function replyCard({ key, title, method, reply, draft, language, onWrite, ...view }) {
  const header = element("header", {}, element("h3", {}, title));
  const card = element("article", { id: key, class: `card ${method}` }, header);
  if (reply) {
    const state = (word) => stateOf(view.book, word);
    const onPress = (word) => view.onMark(word, state(word) === "marked" ? null : false);
    const unknown = reply.words.filter(state);
    header.append(knownShare(reply.words.length, unknown.length));
    if (canSpeak) header.append(iconButton("speaker", "Listen", () => speak(reply.text, language)));
    card.append(
      passage(reply, { key, language, furigana: view.furigana, stateOf: state, onPress }),
      glossary(key, unknown, language, state, view.onMark),
    );
  } else if (draft && !draft.error) {
    card.append(unfinished(draft.text, language));
  } else {
    if (draft) card.append(element("p", { class: "error", role: "alert" }, draft.error));
    card.append(button(draft ? "Try again" : "Write this reply", onWrite));
  }
  return card;
}

function knownShare(total, unknown) {
  // Rounded down, so that 100% means every word.
  const value = total ? Math.floor((100 * (total - unknown)) / total) : 100;
  const bar = element("progress", { max: 100, value, "aria-hidden": "true" });
  return element("span", { class: "share" }, bar, `${value}% known`);
}

function glossary(key, words, language, state, onMark) {
  const distinct = new Map(words.map((word) => [word.lemma, word]));
  // Each data-key is a list position rather than a word, so that when an entry is removed, the
  // focus moves to the entry that takes its place.
  const entries = [...distinct.values()].map((word, place) =>
    element(
      "li",
      { class: state(word), hidden: place >= ENTRIES_SHOWN && !unfolded.has(key) },
      element("b", { lang: language }, word.lemma),
      word.level && element("small", {}, word.level),
      meaningOf(word) && element("span", {}, meaningOf(word)),
      iconButton("check", `I know ${word.lemma}`, () => onMark(word, true), {
        "data-key": `${key}-entry-${place}`,
      }),
    ),
  );
  const folded = entries.filter((entry) => entry.hidden);
  const unfold = () => {
    unfolded.add(key);
    folded.forEach((entry) => (entry.hidden = false));
    folded[0].lastChild.focus();
    more.remove();
  };
  const more = element("li", { class: "more" }, button(`${folded.length} more`, unfold));
  const attributes = { class: "chips", "aria-label": "Words to learn" };
  return element("ul", attributes, entries, folded.length > 0 && more);
}
