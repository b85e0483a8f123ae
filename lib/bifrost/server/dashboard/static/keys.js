// Keys, and telling them from text that is typed with no field to take it.
"use strict";

// A key that decides in one step waits so long, and a further key makes it the start of a word.
const ALONE_MS = 700;
// No key decides within a word, even one whose earlier letters were keys.
const LETTER_MS = 200;
// After text, every key is more text until there is a pause this long.
const PAUSE_MS = 2000;
let held = null;
let lastKeyAt = 0;
let hinting = null;
// The dialog that the last key opened.
let opened = null;

// From the focus, or else from the first one that is in view.
function stepThrough(stops, by) {
  const from = document.activeElement;
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isAhead = [document.body, main].includes(from)
    ? (stop) => stop.getBoundingClientRect().bottom > 0 === by > 0
    : (stop) => from.compareDocumentPosition(stop) & side;
  const next = (by > 0 ? [...stops] : [...stops].reverse()).find((stop) => isAhead(stop) && stop.checkVisibility());
  if (next && next.tabIndex < 0) next.tabIndex = -1;
  next?.focus();
}

const KEYS = {
  j: () => stepThrough(main.querySelectorAll("[data-stop]"), 1),
  k: () => stepThrough(main.querySelectorAll("[data-stop]"), -1),
};

function hint(text) {
  const line = document.getElementById("hint");
  line.textContent = text;
  clearTimeout(hinting);
  hinting = setTimeout(() => (line.textContent = ""), PAUSE_MS);
}

function release() {
  clearTimeout(held?.timer);
  held?.control.classList.remove("held-key");
  held = null;
}

// In the tab's storage, since the page may move on in the middle of a word.
const isTyping = () => Date.now() - sessionStorage.getItem("typed") < PAUSE_MS;
const noteTyping = () => sessionStorage.setItem("typed", Date.now());

function endTyping() {
  release();
  lastKeyAt = 0;
  opened = null;
  sessionStorage.removeItem("typed");
  hint("");
}

function takeAsText(event) {
  event.preventDefault();
  release();
  noteTyping();
  // That key began a word, and an Enter after a pause would press the dialog's button.
  if (opened?.matches(":popover-open")) opened.hidePopover();
  hint("That looks like typing, so nothing was done. Press Esc, or pause, to use the keys.");
}

// Among rivals, a key is for the one that has the focus.
function controlFor(key) {
  const all = [...document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)];
  return all.find((each) => !each.matches(".rival button") || each.closest(".rival").contains(document.activeElement));
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  // That of a form which has just closed keeps the focus until the next frame.
  const isInField = target.matches("input:not([type=checkbox]), textarea, select") && target.checkVisibility();
  const isInDialog = document.querySelector(":popover-open") !== null;
  if (key === "Escape" && isInField && !isInDialog) event.preventDefault(), target.blur();
  if (key === "Escape" || key === "Tab") return endTyping();
  if (key.length > 1 && key !== "Enter") return release();
  if (isInField) return key === "Enter" || noteTyping();
  // The space after a word's first letter would press the button, or tick the box, that has the focus.
  const endsAWord = key === " " && target.matches("button, input") && Date.now() - lastKeyAt < ALONE_MS;
  if (held || endsAWord || isTyping()) return takeAsText(event);
  if (key === "Enter" || key === " ") return;
  const control = controlFor(key);
  const isInAWord = Date.now() - lastKeyAt < LETTER_MS;
  if (!/\d/.test(key)) lastKeyAt = Date.now();
  if (!control && !isInDialog && main.querySelector(`.rival [data-key="${CSS.escape(key)}"]`)) {
    lastKeyAt = 0;
    return hint("Choose an answer first, with its number.");
  }
  if (isInDialog || !(control || KEYS[key])) return takeAsText(event);
  event.preventDefault();
  if (KEYS[key]) return KEYS[key]();
  if (!control.matches(".actions button")) return control.matches("input, .rival *") ? control.focus() : control.click();
  // A key that is held down must not decide one task after another.
  if (event.repeat || (isInAWord && key !== "f") || main.querySelector("form [aria-busy]")) return takeAsText(event);
  if ((opened = control.popoverTargetElement)) return control.click();
  control.classList.add("held-key");
  held = { control, timer: setTimeout(() => (release(), control.click()), ALONE_MS) };
});

for (const name of ["pointerdown", "submit"]) document.addEventListener(name, endTyping);
