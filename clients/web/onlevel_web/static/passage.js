// Renders a reply with clickable words. It is one tab stop; arrow keys move between the words.

import { element } from "./dom.js";
import { withFurigana } from "./furigana.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** `stateOf(word)` is "marked", "hard" or nothing. `opened` is the word whose meaning is shown. */
export function passage({ text, words = [] }, { language, furigana, stateOf, opened, onPress }) {
  // The server's offsets count code points, but string indices count UTF-16 code units, so the text
  // is split into an array of code points.
  const characters = [...text];
  const slice = (start, end) => characters.slice(start, end).join("");
  const parts = words.flatMap((word, index) => {
    const [spelling, state] = [slice(word.start, word.end), stateOf(word)];
    const attributes = {
      class: ["word", state, word === opened && "opened"].filter(Boolean).join(" "),
      role: "button",
      tabindex: index ? -1 : 0,
      "aria-pressed": String(state === "marked"),
      onclick: () => onPress(word),
      onfocus: becomeTabStop,
    };
    const content = furigana ? withFurigana(spelling, word) : spelling;
    return [slice(words[index - 1]?.end ?? 0, word.start), element("span", attributes, content)];
  });
  const attributes = { class: "passage", lang: language, "data-key": "passage", onkeydown: onKey };
  return element("p", attributes, parts, slice(words.at(-1)?.end ?? 0));
}

function becomeTabStop({ target }) {
  for (const word of target.parentElement.children) word.tabIndex = word === target ? 0 : -1;
}

function onKey(event) {
  const words = [...event.currentTarget.children];
  if (event.key in STEPS) words[words.indexOf(event.target) + STEPS[event.key]]?.focus();
  else if (event.key === "Enter" || event.key === " ") event.target.click();
  else return;
  event.preventDefault();
}
