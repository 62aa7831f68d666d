// State that is saved in localStorage and kept in sync between the browser's tabs.

import { notify } from "./notice.js";

const FULL = "The browser's storage is full, so the latest changes are not saved. Export them.";

/**
 * `initial.version` is the format's version, and `upgrade` converts earlier ones. Data in any other
 * version is never overwritten. `essentials` is a JSON replacer for when the storage is full.
 *
 * Another tab's change replaces `state`. So a change must find what it changes in the state that it
 * is given, and not hold on to an object from an earlier one.
 */
export function openStore(key, initial, { upgrade = (saved) => saved, essentials } = {}) {
  let writable = true;
  let lastSeen = null;

  function load() {
    if (!writable) return;
    try {
      const text = localStorage.getItem(key);
      if (text === null || text === lastSeen) return;
      const saved = upgrade(JSON.parse(text));
      writable = saved.version === initial.version;
      if (writable) [store.state, lastSeen] = [{ ...structuredClone(initial), ...saved }, text];
    } catch {
      // Blocked storage and unparsable data are treated like an unknown version.
      writable = false;
    }
    if (writable) return;
    notify("This version can't use the browser's saved data, so nothing new will be saved.");
  }

  function save(replacer) {
    const text = JSON.stringify(store.state, replacer);
    try {
      localStorage.setItem(key, text);
      lastSeen = text;
      return true;
    } catch {
      return false;
    }
  }

  const store = {
    state: structuredClone(initial),
    /** The page sets this to the function that draws it. */
    redraw() {},
    /** Returns false if the browser had no room for the change. */
    update(change) {
      load();
      change(store.state);
      const fitted = !writable || save() || save(essentials);
      if (!fitted) notify(FULL);
      store.redraw();
      return fitted;
    },
  };
  load();
  addEventListener("storage", (event) => event.key === key && (load(), store.redraw()));
  return store;
}
