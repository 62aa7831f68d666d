// DOM helpers. Strings are always inserted as text nodes, so HTML in them is never parsed.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = Object.assign(document.createElement(tag), { handlerNames: [] });
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      node[name] = value;
      node.handlerNames.push(name);
    } else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", "data-key": label, onclick, ...attributes }, label);
}

export function iconButton(icon, label, onclick, attributes = {}) {
  const named = { class: `icon ${icon}`, "aria-label": label, title: label, "data-key": icon };
  return button("", onclick, { ...named, ...attributes });
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A click may remove or move what it pressed, and let something else slide under the pointer. The
// second half of a double click must not press that.
let firstClick = null;
function ignoreStrayClick(event) {
  const placeOf = (node) => `${node.getBoundingClientRect().x},${node.getBoundingClientRect().y}`;
  if (event.detail <= 1) firstClick = { target: event.target, place: placeOf(event.target) };
  else if (firstClick && placeOf(firstClick.target) !== firstClick.place) {
    event.preventDefault();
    event.stopPropagation();
  }
}
addEventListener("click", ignoreStrayClick, { capture: true });
