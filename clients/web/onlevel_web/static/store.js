// State that is saved in localStorage and kept in sync between the browser's tabs.

import { notify } from "./dom.js";

/** `initial.version` is the format's version. Data saved in another one is never overwritten. */
export function openStore(key, initial, onChange) {
  let writable = true;

  function read() {
    try {
      const saved = JSON.parse(localStorage.getItem(key)) ?? initial;
      if (saved.version === initial.version) return { ...structuredClone(initial), ...saved };
    } catch {
      // Blocked storage and unparsable data are handled below, like an unknown version.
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
