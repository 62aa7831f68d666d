// Selecting a reply's words with the mouse. The page follows the drag itself, because Chromium
// often selects nothing when a drag begins on a word that can take the focus.

const MIN_DRAG_PIXELS = 4;

const caretAt = ({ x, y }) => document.caretPositionFromPoint(x, y);

/** Calls back with the round where a drag began, wherever it ends, and its words' positions. */
export function onWordsSelected(callback) {
  let drag = null;
  let hasJustSelected = false;

  addEventListener("mousedown", (event) => {
    const text = event.target.closest(".card")?.querySelector(".passage");
    [drag, hasJustSelected] = [null, false];
    if (!text || event.button !== 0 || event.target.closest("button")) return;
    drag = { text, x: event.x, y: event.y, start: caretAt(event) };
    // A double click is left to select its word.
    if (event.detail > 1) return;
    event.preventDefault();
    getSelection().removeAllRanges();
  });

  addEventListener("mousemove", (event) => {
    if (!drag || Math.hypot(event.x - drag.x, event.y - drag.y) < MIN_DRAG_PIXELS) return;
    const [start, end] = [drag.start, caretAt(event)];
    if (!end) return;
    getSelection().setBaseAndExtent(start.offsetNode, start.offset, end.offsetNode, end.offset);
  });

  addEventListener("mouseup", () => {
    const text = drag?.text;
    const selected = text && !getSelection().isCollapsed ? selectedWords(text) : [];
    [drag, hasJustSelected] = [null, selected.length > 0];
    if (!hasJustSelected) return;
    getSelection().removeAllRanges();
    callback(text.closest(".round"), selected);
  });

  // A drag within one word ends with a click on it, which would take the new mark off again.
  const ignoreClick = (event) => hasJustSelected && event.detail && event.stopPropagation();
  addEventListener("click", ignoreClick, { capture: true });
}

/** The positions of the words in a passage that are selected, in whole or part. */
function selectedWords(node) {
  const selection = getSelection().getRangeAt(0);
  const isSelected = (word) => {
    // The range shrinks to its overlap with the selection, which is empty if the two only touch.
    const range = new Range();
    range.selectNodeContents(word);
    if (selection.compareBoundaryPoints(Range.START_TO_START, range) > 0) {
      range.setStart(selection.startContainer, selection.startOffset);
    }
    if (selection.compareBoundaryPoints(Range.END_TO_END, range) < 0) {
      range.setEnd(selection.endContainer, selection.endOffset);
    }
    return range.toString() !== "";
  };
  return [...node.children].flatMap((word, index) => (isSelected(word) ? [index] : []));
}
