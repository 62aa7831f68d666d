// The box that the learner types or speaks into. What is in it is saved until it is sent.

import { button, element, iconButton } from "./dom.js";
import { LANGUAGES } from "./languages.js";
import { notify } from "./notice.js";
import { canListen, listen } from "./speech.js";
import { openStore } from "./store.js";

/** Adds the message box and its buttons to the form. Drafts are saved under `storageKey`. */
export function mountComposer(form, storageKey, { onSend, onStop, onRewrite }) {
  // Drafts have their own store, so that a keystroke doesn't save the whole conversation again.
  const drafts = openStore(storageKey, { version: 1, texts: {} });
  let owner = null;
  let dictation = null;
  const input = element("textarea", { rows: 1, "aria-label": "Message", enterkeyhint: "send" });
  const rewrite = button("Rewrite", askToRewrite, { class: "quiet", hidden: !onRewrite });
  const microphone = iconButton("microphone", "Speak", toggleDictation, { hidden: !canListen });
  const send = iconButton("send", "Send", null, { type: "submit" });
  const stop = iconButton("stop", "Stop", onStop, { hidden: true });
  form.append(input, rewrite, microphone, send, stop);

  input.oninput = () => drafts.update(({ texts }) => (texts[owner] = input.value));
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
    handOver(onSend);
  };

  function setText(text) {
    input.value = text;
    input.oninput();
  }

  function handOver(receive) {
    const text = input.value.trim();
    if (!text || send.disabled) return;
    dictation?.abort();
    setText("");
    receive(text);
  }

  function askToRewrite() {
    if (input.value.trim()) return handOver(onRewrite);
    notify("Paste a text into the box, then press Rewrite to read it at your level.");
    input.focus();
  }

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
    dictation = listen(input.lang, (heard) => setText(typed + heard), onEnd);
  }

  return {
    /** Each `conversation` has its own draft. While `blocked`, one can type but not send. */
    show({ conversation, language, writing, blocked }) {
      if (conversation !== owner) {
        dictation?.abort();
        [owner, input.value] = [conversation, drafts.state.texts[conversation] ?? ""];
      }
      input.lang = language;
      input.placeholder = LANGUAGES[language].placeholder;
      send.disabled = rewrite.disabled = writing || Boolean(blocked);
      [send.hidden, stop.hidden] = [writing, !writing];
    },
    /** Returns a sent message to the box, ahead of anything typed since. */
    takeBack(text) {
      setText([text, input.value].filter(Boolean).join("\n"));
      input.focus();
    },
    focus: () => input.focus(),
    keepDraftsOf(conversations) {
      const gone = Object.keys(drafts.state.texts).filter((id) => !conversations.includes(id));
      if (gone.length) drafts.update(({ texts }) => gone.forEach((id) => delete texts[id]));
    },
  };
}
