// DOM helpers. Strings are always inserted as text nodes, so HTML in them is never parsed.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

export function iconButton(icon, label, onclick, attributes = {}) {
  const named = { class: `icon ${icon}`, "aria-label": label, title: label };
  return button("", onclick, { ...named, ...attributes });
}

/** Replaces a node's content. The focus returns to the element with the same `data-key`. */
export function fill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...children.flat().filter(Boolean));
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Shows a message until it is closed or replaced, with an Undo button if `undo` is given. */
export function notify(message, undo) {
  const close = () => fill(byId("notice"));
  const undoButton = undo && button("Undo", () => (close(), undo()));
  const closeButton = iconButton("close", "Close", close);
  fill(byId("notice"), element("p", {}, message), undoButton, closeButton);
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
