// Keeps the page up to date, says when it is not, and shows times in the reader's zone.
// The other scripts use `main` and `update`, and listen for "merged".
"use strict";

const POLL_MS = 1000;
// A dashboard that is suspended neither answers nor refuses.
const PATIENCE_MS = 4000;
const main = document.querySelector("main");
// Each part as the server sent it, before any script changed it.
const sent = new WeakMap([...main.children].map((part) => [part, part.outerHTML]));
let version = document.body.dataset.version;
let heardAt = Date.now();
let requests = 0;

const isStale = () => document.body.classList.contains("stale");

function span(seconds) {
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? units.at(-1);
  return `${Math.floor(Math.max(seconds, 0) / size)} ${unit}`;
}

// As of the last answer, so that no timer counts on while nothing is known.
function showTimes() {
  for (const time of main.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const seconds = (heardAt - moment) / 1000;
    const text = {
      ago: seconds < 60 ? "just now" : `${span(seconds)} ago`,
      for: `for ${span(seconds)}`,
      clock: moment.toLocaleTimeString(),
    }[time.dataset.style];
    if (time.textContent !== text) time.textContent = text;
    time.title ||= moment.toLocaleString();
  }
}

// A log is laid out from its end, so one that was scrolled up has a negative position.
const isHeld = (part) => [...part.querySelectorAll(".log.live")].some((log) => log.scrollTop < -4);

function isInUse(part) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && selection.containsNode(part, true);
  return selected || isHeld(part) || part.querySelector(":popover-open, [aria-busy], .held-key") !== null;
}

function replace(old, fresh) {
  const twin = (element) => fresh.querySelector(`#${CSS.escape(element.id)}`) ?? {};
  const logs = [...old.querySelectorAll(".log[id]")].map((log) => [log, log.scrollTop]);
  for (const details of old.querySelectorAll("details[id]")) twin(details).open = details.open;
  old.replaceWith(fresh);
  for (const [log, position] of logs) twin(log).scrollTop = position;
}

// Returns false if a part was left as it is, because the reader is busy with it.
function merge(page) {
  const { id: focused, selectionStart, selectionEnd } = document.activeElement ?? {};
  const parts = [...page.querySelector("main").children];
  const current = new Map([...main.children].map((part) => [part.id, part]));
  let complete = true;
  let previous = null;
  for (const [id, old] of current) if (!parts.some((part) => part.id === id)) old.remove();
  for (const part of parts) {
    const old = current.get(part.id);
    sent.set(part, part.outerHTML);
    if (!old) {
      previous ? previous.after(part) : main.prepend(part);
    } else if (sent.get(old) !== sent.get(part)) {
      isInUse(old) ? (complete = false) : replace(old, part);
    }
    previous = main.contains(part) ? part : old;
  }
  document.title = page.title;
  document.dispatchEvent(new Event("merged"));
  const again = focused && document.getElementById(focused);
  if (again && again !== document.activeElement) {
    again.focus({ preventScroll: true });
    if (selectionStart != null) again.setSelectionRange(selectionStart, selectionEnd);
  }
  return complete;
}

function sayStale(why) {
  const asOf = `This page is as it was at ${new Date(heardAt).toLocaleTimeString()}.`;
  const text = why ? `Not updating. ${why} ${asOf}` : "";
  const banner = document.getElementById("connection");
  if (banner.textContent !== text) banner.textContent = text;
  document.body.classList.toggle("stale", Boolean(why));
}

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

// Why the dashboard refused a request, in its own words.
async function complaint(reply) {
  if (reply.status === 401) return "The dashboard was restarted: open the new address that it printed.";
  const message = parsed(await reply.text()).getElementById("message");
  return message?.textContent ?? `The dashboard answered with error ${reply.status}.`;
}

// On the same port, the next page finds what this one could not save.
const STOPPED = `The dashboard has stopped: run "bifrost dashboard --port ${location.port}", and open the address that it prints.`;

async function update() {
  const request = ++requests;
  const silence = setTimeout(
    () => sayStale("The dashboard does not answer: if it was suspended, resume it with fg."),
    PATIENCE_MS,
  );
  try {
    const headers = { "If-None-Match": version, "X-Scripted": "1" };
    const reply = await fetch(location.href, { headers });
    const html = reply.status === 200 && (await reply.text());
    clearTimeout(silence);
    if (request !== requests) return;
    if (reply.status === 204) return location.replace(reply.headers.get("Location"));
    if (!html && reply.status !== 304) return sayStale(await complaint(reply));
    const page = html && parsed(html);
    if (page) version = merge(page) ? page.body.dataset.version : "";
    heardAt = Date.now();
    sayStale("");
    showTimes();
  } catch {
    clearTimeout(silence);
    sayStale(STOPPED);
  }
}

async function keepUp() {
  if (!document.hidden) await update();
  setTimeout(keepUp, POLL_MS);
}

document.addEventListener("scroll", ({ target }) => {
  if (target.matches?.(".log.live")) target.closest("section").classList.toggle("is-held", isHeld(target.closest("section")));
}, true);

showTimes();
if (/^#(task|compare)-/.test(location.hash)) document.getElementById(location.hash.slice(1))?.focus();
if ("updates" in document.body.dataset) {
  setTimeout(keepUp, POLL_MS);
  document.addEventListener("visibilitychange", () => document.hidden || update());
}
