// Sends each form once, shows that it is at work, and keeps it open if it is refused.
"use strict";

let isSending = false;

function sayRefused(form, text) {
  const note = Object.assign(document.createElement("p"), { className: "notice fail refused", role: "alert", textContent: text });
  form.popover ? form.append(note) : form.closest(".actions").prepend(note);
}

async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  await drafts.flush();
  const reply = await fetch(form.action, { method: "POST", body, headers: { "X-Scripted": "1" } }).catch(() => null);
  if (reply?.status !== 204) return reply ? complaint(reply) : STOPPED;
  drafts.forget(body);
  location.assign(reply.headers.get("Location"));
}

main.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const button = form.querySelector("[data-busy]");
  if (isSending) return;
  for (const note of main.querySelectorAll(".refused")) note.remove();
  if (isStale()) return sayRefused(form, "Nothing was sent, since this page is not up to date.");
  const label = button.textContent;
  isSending = true;
  Object.assign(button, { textContent: button.dataset.busy, ariaBusy: "true" });
  const refusal = await send(form);
  if (!refusal) return;
  isSending = false;
  Object.assign(button, { textContent: label, ariaBusy: null });
  sayRefused(form, refusal);
});

main.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});

// What is typed replaces the branch that was filled in.
main.addEventListener("focusin", ({ target }) => target.name === "into" && target.select());

// The second half of a double click would otherwise land on the next task's button.
if (document.getElementById("result")) {
  const buttons = [...main.querySelectorAll(".actions > form:not([popover]) button")];
  for (const button of buttons) button.disabled = true;
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), ALONE_MS);
}
// A page that the Back button restores is as it was left, in the middle of sending.
addEventListener("pageshow", (event) => event.persisted && location.reload());
