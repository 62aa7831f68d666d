// One card on the conversation page: a reply, a rewriting, or the text that was pasted.

import { passageKey, store } from "./chat-store.js";
import { button, element, iconButton } from "./dom.js";
import { Failure, TOO_LONG, failureView } from "./failures.js";
import { refresh } from "./patch.js";
import { canSpeak, speak } from "./speech.js";
import { waitingView } from "./waiting.js";
import { stateOf, teachingPassage } from "./words.js";
import { canContinue, failures, jobs, write } from "./writer.js";

const TITLES = { fudge: "At your level", baseline: "Without control", original: "Original" };
const ENDINGS = {
  broken: "This reply broke off.",
  stopped: "You stopped this reply.",
  length: "This reply reached its length limit.",
};

export function writeCard(round, part) {
  const key = passageKey(round, part);
  write(round, part, () => refresh(replyCard(round, part, { job: jobs.get(key) })));
}

/** `marks` maps lemmas to marks. `onEdit` is given if the round's message may still be changed. */
export function replyCard(round, part, { job, marks, onEdit }) {
  const [key, shown, { language }] = [passageKey(round, part), round[part], store.state];
  const title = part === "fudge" ? `${TITLES.fudge}, ${round.level}` : TITLES[part];
  const header = (...tools) => element("header", {}, element("h3", {}, title), tools);
  const card = (...content) =>
    element("article", { id: key, class: `card ${part}`, "data-key": part }, ...content);
  if (job) return card(header(), waitingView(job.reply.text, language, job.reason));

  const tooLong = round.isTooLong && !shown && new Failure({ code: TOO_LONG });
  const failure = tooLong || failures.get(key);
  const writeButton = (label) => button(label, () => writeCard(round, part));
  if (!shown) {
    const retry = !tooLong && writeButton(failure ? "Try again" : "Write this reply");
    const choices = element("footer", {}, retry, onEdit && button("Edit", onEdit));
    return card(header(), failure && failureView(failure), choices);
  }
  const listen = canSpeak && iconButton("speaker", "Listen", () => speak(shown.text, language));
  const ending = element("span", { class: "note" }, ENDINGS[shown.ending]);
  return card(
    header(shown.words && knownShare(shown.words, marks), listen),
    teachingPassage(key, shown, marks, part === "fudge"),
    shown.practised?.length > 0 && practised(shown.practised, language),
    shown.ending && element("footer", {}, ending, canContinue(shown) && writeButton("Continue")),
    failure && failureView(failure),
  );
}

function knownShare(words, marks) {
  const known = words.filter((word) => !stateOf(word, marks));
  // Rounded down, so that 100% means every word.
  const value = words.length ? Math.floor((100 * known.length) / words.length) : 100;
  const bar = element("progress", { max: 100, value, "aria-hidden": "true" });
  return element("span", { class: "share" }, bar, `${value}% known`);
}

const practised = (words, lang) =>
  element("p", { class: "note" }, "Practised: ", element("b", { lang }, words.join(" · ")));
