// Text-to-speech and dictation through the Web Speech API, where the browser supports it.

import { notify } from "./dom.js";
import { LANGUAGES } from "./languages.js";

const Recognition = window.SpeechRecognition ?? window.webkitSpeechRecognition;

export const canListen = Boolean(Recognition);
export const canSpeak = Boolean(window.speechSynthesis);

export function speak(text, language) {
  const utterance = new SpeechSynthesisUtterance(text);
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(utterance, { lang: LANGUAGES[language].voice, rate: 0.9 }));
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
    onerror: ({ error }) => error === "aborted" || notify(`Dictation stopped: ${error}.`),
    onend: onEnd,
  });
  recognition.start();
  return recognition;
}
