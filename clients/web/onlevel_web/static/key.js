// The server's API key. It is kept in memory only; a password manager can remember it.

import { button, element } from "./dom.js";

let key = "";
let asking = null;

export const keyHeaders = () => (key ? { authorization: `Bearer ${key}` } : {});

/** Resolves to whether a key was given. Calls that are refused together share one dialog. */
export const askForKey = () => (asking ??= showDialog().finally(() => (asking = null)));

async function showDialog() {
  // A header can carry only ASCII. Spaces around a pasted key are not part of it.
  const ascii = { pattern: "\\s*[!-~][ -~]*\\s*", title: "Latin letters, digits and signs only" };
  const input = element("input", { type: "password", required: true, ...ascii });
  const form = element(
    "form",
    { method: "dialog" },
    element("h2", {}, key ? "That key was not accepted" : "This server needs a key"),
    element("label", { class: "field" }, "API key", input),
    element("button", { class: "primary", value: "given" }, "Continue"),
    button("Cancel", () => dialog.close()),
  );
  const dialog = element("dialog", {}, form);
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  dialog.remove();
  key = dialog.returnValue === "given" ? input.value.trim() : "";
  return Boolean(key);
}
