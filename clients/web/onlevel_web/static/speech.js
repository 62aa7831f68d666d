// Text-to-speech and dictation through the Web Speech API, where the browser supports it.

import { byId, element } from "./dom.js";
import { LANGUAGES } from "./languages.js";
import { notify } from "./notice.js";
import { fill } from "./patch.js";

const NO_PERMISSION = "This page may not use the microphone. Allow it in the browser's settings.";
const DICTATION_PROBLEMS = {
  "not-allowed": NO_PERMISSION,
  "service-not-allowed": NO_PERMISSION,
  "audio-capture": "No microphone was found.",
  "no-speech": "Nothing was heard. Press the microphone and speak again.",
  network: "Speaking needs the internet. You can still type.",
};

const Recognition = window.SpeechRecognition ?? window.webkitSpeechRecognition;

export const canListen = Boolean(Recognition);
export const canSpeak = Boolean(window.speechSynthesis);

export function speak(text, language) {
  const utterance = new SpeechSynthesisUtterance(text);
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(utterance, { lang: LANGUAGES[language].voice, rate: 0.9 }));
}

/** Gives a reply to screen readers without moving the focus, and speaks it if `aloud`. */
export function announce(text, language, aloud) {
  fill(byId("spoken"), element("span", { lang: language }, text));
  if (aloud && canSpeak) speak(text, language);
}

/**
 * Starts dictation, and calls `onHeard` with the whole transcript each time it changes. Dictation
 * ends when the speaker pauses or the returned object's `stop()` is called.
 */
export function listen(language, onHeard, onEnd) {
  window.speechSynthesis?.cancel();
  const recognition = Object.assign(new Recognition(), {
    lang: LANGUAGES[language].voice,
    interimResults: true,
    onresult: ({ results }) => onHeard(Array.from(results, ([best]) => best.transcript).join("")),
    onerror: ({ error }) => error === "aborted" || notify(problemOf(error)),
    onend: onEnd,
  });
  recognition.start();
  return recognition;
}

const problemOf = (error) => DICTATION_PROBLEMS[error] ?? "This browser can't listen. Please type.";
