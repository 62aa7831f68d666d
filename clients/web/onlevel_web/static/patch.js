// Brings the page up to date by changing only what differs. Nodes that stay are never replaced, so
// they keep the focus, the selection, and whatever has been typed into them.

import { element } from "./dom.js";

// The reader's own actions set these after the first drawing.
const READERS_ATTRIBUTES = new Set(["open", "tabindex"]);

/** Gives a node these children. An old child stays if a new one has its tag and `data-key`. */
export function fill(node, ...children) {
  patchChildren(node, element("div", {}, ...children));
}

/** Updates the element on the page that has this one's id, if there is one. */
export function refresh(wanted) {
  const node = document.getElementById(wanted.id);
  if (node) patch(node, wanted);
}

function patch(node, wanted) {
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (READERS_ATTRIBUTES.has(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
    // Once a box has been clicked, it no longer follows its attribute.
    if (name === "checked") node.checked = wanted.checked;
  }
  for (const name of [...node.handlerNames, ...wanted.handlerNames]) node[name] = wanted[name];
  node.handlerNames = wanted.handlerNames;
  patchChildren(node, wanted);
  return node;
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key}`;

function patchChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const children = [...wanted.childNodes].map((child) => {
    const old = spare.get(identity(child))?.shift();
    return old ? patch(old, child) : child;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}
