// The box that the learner types or speaks into.

import { element, iconButton } from "./dom.js";
import { LANGUAGES } from "./languages.js";
import { canListen, listen } from "./speech.js";

/** Adds the message box and its buttons to the form, and returns a function that updates them. */
export function mountComposer(form, { onSend, onStop }) {
  let dictation = null;
  const input = element("textarea", { rows: 1, "aria-label": "Message", enterkeyhint: "send" });
  const microphone = iconButton("microphone", "Speak", toggleDictation, { hidden: !canListen });
  const send = iconButton("send", "Send", null, { type: "submit" });
  const stop = iconButton("stop", "Stop", onStop, { hidden: true });
  form.append(input, microphone, send, stop);

  input.onkeydown = (event) => {
    // An Enter that confirms input method (IME) text must not send the message. Safari has already
    // cleared isComposing by then, and signals the case only with key code 229.
    const composing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || event.shiftKey || composing) return;
    event.preventDefault();
    form.requestSubmit();
  };

  form.onsubmit = (event) => {
    event.preventDefault();
    const message = input.value.trim();
    if (!message || send.disabled) return;
    dictation?.abort();
    input.value = "";
    onSend(message);
  };

  // Dictated text is left in the box for the learner to check before sending, because speech
  // recognition often mishears learners.
  function toggleDictation() {
    if (dictation) return dictation.stop();
    const typed = input.value && `${input.value} `;
    microphone.ariaPressed = "true";
    const onEnd = () => {
      [dictation, microphone.ariaPressed] = [null, "false"];
      input.focus();
    };
    dictation = listen(input.lang, (heard) => (input.value = typed + heard), onEnd);
  }

  return ({ language, busy }) => {
    input.lang = language;
    input.placeholder = LANGUAGES[language].placeholder;
    send.disabled = busy;
    send.hidden = busy && Boolean(onStop);
    stop.hidden = !send.hidden;
  };
}
