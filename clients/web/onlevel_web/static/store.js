// State that stays in the browser, and in step between its tabs.

import { notify } from "./dom.js";

/** `initial.version` names the format. Data in any other is left untouched. */
export function openStore(key, initial, onChange) {
  let writable = true;

  function read() {
    try {
      const saved = JSON.parse(localStorage.getItem(key)) ?? initial;
      if (saved.version === initial.version) return { ...structuredClone(initial), ...saved };
    } catch {
      // Storage is blocked or holds something else: the same as an unknown version.
    }
    writable = false;
    notify("This version can't use the browser's saved data, so nothing new will be saved.");
    return structuredClone(initial);
  }

  const store = {
    state: read(),
    update(change) {
      change(store.state);
      try {
        if (writable) localStorage.setItem(key, JSON.stringify(store.state));
      } catch {
        notify("The browser's storage is full, so the latest changes are not saved. Export them.");
      }
      onChange();
    },
  };
  addEventListener("storage", (event) => {
    if (event.key !== key) return;
    store.state = read();
    onChange();
  });
  return store;
}
