// On a narrow screen the sidebar is a drawer. It is not a popover, because the tap that dismisses
// one also presses whatever is under it, nor a modal dialog, which would cover the Undo button.

import { byId } from "./dom.js";

function setOpen(isOpen) {
  const opener = byId("open-settings");
  if (opener.ariaExpanded === String(isOpen)) return;
  opener.ariaExpanded = isOpen;
  for (const part of document.querySelectorAll("main > :not(#notice)")) part.inert = isOpen;
  (isOpen ? byId("close-settings") : opener).focus();
}

byId("open-settings").onclick = () => setOpen(true);
byId("close-settings").onclick = byId("scrim").onclick = () => setOpen(false);
addEventListener("keydown", ({ key }) => key === "Escape" && setOpen(false));
matchMedia("(width >= 56rem)").onchange = () => setOpen(false);
