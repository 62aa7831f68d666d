// Renders a reply with clickable words. It is one tab stop; arrow keys move between the words.

import { element } from "./dom.js";
import { withFurigana } from "./furigana.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** `stateOf(word)` is "marked", "hard" or nothing. `key` is unique on the page. */
export function passage({ text, words }, { key, language, furigana, stateOf, onPress }) {
  // The server's offsets count code points, but string indices count UTF-16 code units, so the text
  // is split into an array of code points.
  const characters = [...text];
  const slice = (start, end) => characters.slice(start, end).join("");
  const parts = words.flatMap((word, index) => {
    const spelling = slice(word.start, word.end);
    const attributes = {
      class: `word ${stateOf(word) ?? ""}`,
      role: "button",
      tabindex: index ? -1 : 0,
      "aria-pressed": String(stateOf(word) === "marked"),
      "data-key": `${key}-${index}`,
      onclick: () => onPress(word),
    };
    const after = slice(word.end, word.end + 2);
    const content = furigana ? withFurigana(spelling, word, after) : spelling;
    return [slice(words[index - 1]?.end ?? 0, word.start), element("span", attributes, content)];
  });
  const attributes = { class: "passage", lang: language, onkeydown: onKey };
  const node = element("p", attributes, parts, slice(words.at(-1)?.end ?? 0));
  node.addEventListener("focusin", ({ target }) => {
    for (const word of node.children) word.tabIndex = word === target ? 0 : -1;
  });
  return node;
}

/** The plain-text view of a reply that is still being generated. */
export const unfinished = (text, language) =>
  element("p", { class: "passage writing", lang: language }, text);

function onKey(event) {
  const words = [...event.currentTarget.children];
  if (event.key in STEPS) words[words.indexOf(event.target) + STEPS[event.key]]?.focus();
  else if (event.key === "Enter" || event.key === " ") event.target.click();
  else return;
  event.preventDefault();
}
