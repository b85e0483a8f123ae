// A diff's colours and hidden lines, fetched when they are wanted, and its layout.
"use strict";

const MORE_LINES = 20;
const MOST_LINES = 2000;
const fitsTwoSides = matchMedia("(min-width: 1000px)");
const isWide = matchMedia("(min-width: 1500px)");

async function fetchLines(inside, route, query) {
  const address = new URL(inside.closest(".diff").dataset.address, location.href);
  address.pathname += route;
  const number = inside.closest(".patch").dataset.number;
  for (const [name, value] of Object.entries({ number, ...query })) address.searchParams.set(name, value);
  const reply = await fetch(address);
  if (!reply.ok) throw new Error(await complaint(reply));
  const template = document.createElement("template");
  template.innerHTML = await reply.text();
  return { lines: template.content, length: Number(reply.headers.get("X-Lines")) };
}

// One at a time, and only if it is still in view when its turn comes.
const inView = new Set();
let isColouring = false;

async function colour() {
  if (isColouring) return;
  isColouring = true;
  for (const block of inView) {
    inView.delete(block);
    if (!block.isConnected) continue;
    // Without its colours a block is still whole, and the page says if the dashboard is gone.
    const found = await fetchLines(block, "/colours", { block: block.dataset.block }).catch(() => null);
    if (!found) continue;
    watcher.unobserve(block);
    const ours = block.querySelectorAll(":scope > :not(.extra) > code");
    const theirs = found.lines.querySelectorAll("code");
    if (ours.length === theirs.length) ours.forEach((code, n) => code.replaceWith(theirs[n]));
    block.classList.add("coloured");
  }
  isColouring = false;
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) isIntersecting ? inView.add(target) : inView.delete(target);
  colour();
}, { rootMargin: "600px" });

function watchBlocks() {
  for (const block of main.querySelectorAll("[data-block]:not(.coloured)")) watcher.observe(block);
}

// One that cannot be opened says why in place of its buttons.
function openGap(gap, way) {
  if (gap.ariaBusy || !gap.querySelector("button")) return;
  gap.ariaBusy = "true";
  showMore(gap, way).catch((error) => {
    gap.firstElementChild.textContent = error.message;
    gap.ariaBusy = null;
  });
}

// Opens the gap that hides a line, from its nearer end.
function reveal(patch, number) {
  for (const gap of patch.querySelectorAll(".gap:not([hidden])")) {
    const [above, below] = [number - gap.dataset.first, (Number(gap.dataset.last) || Infinity) - number];
    if (above >= 0 && below >= 0) openGap(gap, Math.min(above, below) >= MORE_LINES ? "all" : above < below ? "down" : "up");
  }
}

async function showMore(gap, way) {
  const [low, high] = [Number(gap.dataset.first), Number(gap.dataset.last) || Infinity];
  const first = way === "up" ? Math.max(high - MORE_LINES + 1, low) : low;
  const last = way === "up" ? high : Math.min(low + (way === "all" ? MOST_LINES : MORE_LINES) - 1, high);
  const { lines, length } = await fetchLines(gap, "/context", { first, last, shift: gap.dataset.shift });
  way === "up" ? gap.after(lines) : gap.before(lines);
  way === "up" ? (gap.dataset.last = first - 1) : (gap.dataset.first = last + 1);
  if (first === low && last >= Math.min(high, length)) {
    const [line] = [gap.nextElementSibling, gap.previousElementSibling, gap.closest(".patch")].filter(Boolean);
    line.tabIndex = -1;
    if (gap.contains(document.activeElement)) line.focus({ preventScroll: true });
    // Hidden, not removed: a block's colours are matched to its lines by their order.
    gap.hidden = true;
  }
  gap.ariaBusy = null;
  document.dispatchEvent(new Event("merged"));
}

function wantsTwoSides() {
  const chosen = localStorage.getItem("layout");
  return fitsTwoSides.matches && (chosen ? chosen === "split" : isWide.matches);
}

function layOut() {
  const address = new URL(location.href);
  if (!document.getElementById("layout") || address.searchParams.has("view") === wantsTwoSides()) return;
  wantsTwoSides() ? address.searchParams.set("view", "split") : address.searchParams.delete("view");
  history.replaceState(null, "", address);
  update();
}

main.addEventListener("click", ({ target }) => {
  if (target.id === "layout") {
    localStorage.setItem("layout", wantsTwoSides() ? "unified" : "split");
    getSelection().removeAllRanges();
    layOut();
  }
  if (target.matches("[data-more]")) openGap(target.closest(".gap"), target.dataset.more);
});

const changedLines = () => main.querySelectorAll(".added, .removed");
KEYS.n = () => stepThrough(changedLines(), 1);
KEYS.p = () => stepThrough(changedLines(), -1);

for (const query of [fitsTwoSides, isWide]) query.addEventListener("change", layOut);
document.addEventListener("merged", () => (watchBlocks(), layOut()));
watchBlocks();
layOut();
