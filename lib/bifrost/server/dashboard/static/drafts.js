// What is typed is kept in the spool, and in this browser until the spool has it.
// A key is "feedback", "reason", or a line such as "new:12:src/app.py". forms.js uses `drafts`.
"use strict";

const drafts = (() => {
  const address = document.body.dataset.draft;
  if (!address) return { flush: async () => {}, forget() {} };
  const prefix = `draft ${new URL(address, location.href).pathname} `;
  const unsaved = () => Object.entries(localStorage)
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, text]) => [name.slice(prefix.length), text]);
  let texts = new Map(unsaved());
  let saving = Promise.resolve();
  let edits = 0;

  function flush() {
    return (saving = saving.then(async () => {
      for (const [key, text] of unsaved()) {
        const reply = await fetch(address, { method: "POST", body: new URLSearchParams({ key, text }) });
        if (reply.ok && localStorage.getItem(prefix + key) === text) localStorage.removeItem(prefix + key);
      }
    }).catch(() => {}));
  }

  function set(key, text) {
    edits++;
    texts.set(key, text);
    localStorage.setItem(prefix + key, text);
    flush();
    show();
  }

  // Another tab may have written since.
  async function load() {
    const before = edits;
    await flush();
    const kept = await fetch(address).then((reply) => reply.json()).catch(() => null);
    if (!kept) return;
    const mine = edits === before ? unsaved() : texts;
    const open = [...main.querySelectorAll(".comment textarea")].filter((box) => !box.value).map((box) => [box.name, ""]);
    texts = new Map([...open, ...Object.entries(kept), ...mine]);
    show();
  }

  const placeOf = (key) => key.match(/^(old|new):(\d+):(.+)$/s)?.slice(1);

  function lineOf(key) {
    const [side, number, path] = placeOf(key);
    const patch = [...main.querySelectorAll("#diff .patch")].find((each) => each.dataset.path === path);
    const line = patch?.querySelector(side === "old" ? `.removed[data-old="${number}"]` : `[data-new="${number}"]:not(.left)`);
    if (patch && !line && side === "new") reveal(patch, number);
    return line;
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function commentBox(key, id) {
    const [side, number, path] = placeOf(key);
    const box = element("textarea", { id, name: key, rows: 2, placeholder: "What should change here?" });
    box.dataset.draft = "";
    const remove = element("button", { type: "button" }, "Remove");
    remove.onclick = () => (set(key, ""), texts.delete(key), show());
    const label = element("label", {}, `${path}, ${side === "old" ? "removed " : ""}line ${number}`, box);
    return element("div", { className: "comment" }, label, remove);
  }

  // Each comment stands under its line, and again in the form that sends it.
  function show(chosen) {
    const comments = [...texts.keys()].filter(placeOf);
    const written = comments.filter((key) => texts.get(key).trim());
    for (const box of main.querySelectorAll(".comment textarea")) if (!texts.has(box.name)) box.closest(".comment").remove();
    for (const key of comments) {
      const line = !document.getElementById(`at ${key}`) && (chosen?.key === key ? chosen.line : lineOf(key));
      (line?.matches?.(".left") ? line.nextElementSibling : line || null)?.after(commentBox(key, `at ${key}`));
    }
    for (const key of written) {
      if (!document.getElementById(`sent ${key}`)) document.getElementById("comments")?.append(commentBox(key, `sent ${key}`));
    }
    for (const field of main.querySelectorAll("[data-draft]")) {
      const text = texts.get(field.name) ?? "";
      if (field.value !== text) field.value = text;
    }
    const opener = document.getElementById("open-retry");
    const count = `${written.length} comment${written.length === 1 ? "" : "s"}`;
    const label = written.length ? `Retry with ${count}…` : texts.get("feedback")?.trim() ? "Retry with your draft…" : "Retry…";
    if (opener && opener.textContent !== label) opener.textContent = label;
  }

  function commentOn(line) {
    const side = line.matches(".removed") ? "old" : "new";
    const key = `${side}:${line.dataset[side]}:${line.closest(".patch").dataset.path}`;
    // A line that only the last try had is in no file that the agent will see.
    if (!line.dataset[side] || (side === "old" && line.closest("#since-diff"))) return;
    if (!texts.has(key)) texts.set(key, "");
    show({ key, line });
    document.getElementById(`at ${key}`)?.focus();
  }

  main.addEventListener("input", ({ target }) => target.matches("[data-draft]") && set(target.name, target.value));
  // A line's numbers are drawn on the line's own element, beside its code.
  main.addEventListener("click", ({ target }) => target.matches(".block > [data-new]") && commentOn(target));
  main.addEventListener("keydown", ({ key, target }) => {
    const line = key === "Escape" && target.closest(".block .comment")?.previousElementSibling;
    if (line) (line.tabIndex = -1), line.focus();
  });
  KEYS.c = () => {
    const focus = document.activeElement;
    const line = focus.closest(".block > [data-new]")
      ?? (focus.matches(".finding") ? [...focus.parentElement.querySelectorAll(".flagged")].findLast((each) => each.compareDocumentPosition(focus) & Node.DOCUMENT_POSITION_FOLLOWING) : null)
      ?? main.querySelector(".block > [data-new]:hover")
      ?? focus.closest(".patch")?.querySelector(".added, .removed");
    if (line) commentOn(line);
  };
  document.addEventListener("merged", () => show());
  addEventListener("focus", load);
  setInterval(() => unsaved().length && flush(), 2000);
  show();
  load();

  // What was sent must not come back from this browser.
  const forget = (sent) => unsaved().forEach(([key, text]) => sent.get(key) === text && localStorage.removeItem(prefix + key));
  return { flush, forget };
})();
