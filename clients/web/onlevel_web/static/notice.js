// The bar above the composer. A notice that can be undone waits beneath newer ones, so that several
// removals can be undone in turn.

import { button, byId, element, iconButton } from "./dom.js";
import { fill } from "./patch.js";

let notices = [];

export function notify(message, undo) {
  show([...notices.filter((notice) => notice.undo), { message, undo }]);
}

export const clearNotices = () => show([]);

function show(stack) {
  notices = stack;
  if (!stack.length) return fill(byId("notice"));
  const { message, undo } = stack.at(-1);
  const dropLatest = () => show(stack.slice(0, -1));
  fill(
    byId("notice"),
    element("p", {}, message),
    undo && button("Undo", () => (dropLatest(), undo()), { "data-key": stack.length }),
    iconButton("close", "Close", undo ? clearNotices : dropLatest),
  );
}
