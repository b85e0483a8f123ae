// Keeps the page up to date, shows times in the reader's zone, and adds a few keys.
"use strict";

const POLL_MS = 1000;
const main = document.querySelector("main");
// Each part as the server sent it, before any time in it was rewritten.
const sent = new WeakMap([...main.children].map((part) => [part, part.outerHTML]));
let version = document.body.dataset.version;

function span(seconds) {
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? units.at(-1);
  return `${Math.floor(Math.max(seconds, 0) / size)} ${unit}`;
}

function showTimes() {
  for (const time of main.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const seconds = (Date.now() - moment) / 1000;
    const text = {
      ago: seconds < 60 ? "just now" : `${span(seconds)} ago`,
      for: `for ${span(seconds)}`,
      clock: moment.toLocaleTimeString(),
    }[time.dataset.style];
    if (time.textContent !== text) time.textContent = text;
    time.title ||= moment.toLocaleString();
  }
}

function isInUse(part) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && selection.containsNode(part, true);
  return selected || part.querySelector(":popover-open") !== null;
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
  const focused = document.activeElement?.id;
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
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  return complete;
}

async function update() {
  let trouble = "";
  try {
    const reply = await fetch(location.href, { headers: { "If-None-Match": version } });
    if (reply.headers.get("Content-Type")?.startsWith("text/html")) {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (merge(page)) version = page.body.dataset.version;
    } else if (reply.status === 401) {
      trouble = "Restarted: open the new address";
    } else if (reply.status !== 304) {
      trouble = `Not updating: error ${reply.status}`;
    }
  } catch {
    trouble = "Not updating: the dashboard has stopped";
  }
  const connection = document.getElementById("connection");
  if (connection.textContent !== trouble) connection.textContent = trouble;
}

async function keepUp() {
  if (!document.hidden) await update();
  showTimes();
  setTimeout(keepUp, POLL_MS);
}

function step(by) {
  const stops = [...main.querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
  const at = stops.indexOf(document.activeElement);
  stops[at < 0 ? 0 : at + by]?.focus();
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  u: () => document.getElementById("home").click(),
  "/": () => document.getElementById("search")?.focus(),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});

showTimes();
if ("updates" in document.body.dataset) setTimeout(keepUp, POLL_MS);
