// The view's side of MCP Apps. The server makes each card, with all of an agent's text escaped.
"use strict";

const main = document.querySelector("main");
const trouble = document.getElementById("trouble");
const answers = new Map();
let lastId = 0, taskId, file, version, timer, asked = 0, isBusy = false;

const post = message => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
const request = (method, params) => new Promise((resolve, reject) => {
  answers.set(++lastId, { resolve, reject });
  post({ id: lastId, method, params });
});

function say(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

function replyOf(result) {
  const reply = JSON.parse(result.content[0].text);
  if (result.isError) throw new Error([reply.error, reply.suggestion].join(" "));
  return reply;
}

async function refresh() {
  clearTimeout(timer);
  if (!taskId) return;
  const mine = ++asked;
  let wait = 10;
  try {
    const result = await request("tools/call", { name: "show_task", arguments: { task_id: taskId, file, version } });
    if (mine !== asked) return;
    if (result.isError) wait = null;
    const reply = replyOf(result);
    if (reply.version !== version) show(result._meta["bifrost/card"]);
    if (trouble.dataset.passing) say("");
    delete trouble.dataset.passing;
    ({ version, again_in: wait } = reply);
  } catch (error) {
    say(`The card could not be brought up to date. ${error.message}`);
    trouble.dataset.passing = "yes";
  }
  // Out of sight, it waits until it is seen again.
  if (wait && mine === asked) timer = setTimeout(() => document.hidden || refresh(), 1000 * wait);
}

// What the reader has typed, opened and scrolled to outlasts a new card.
function show(html) {
  const before = [...main.querySelectorAll("details[id], textarea, #changes")];
  const states = before.map(({ id, open, value, scrollTop }) => [id, { open, value, scrollTop }]);
  const focused = document.activeElement.id;
  main.innerHTML = html;
  for (const [id, state] of states) Object.assign(document.getElementById(id) ?? {}, state);
  if (document.hasFocus()) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function act(button) {
  const box = document.getElementById("feedback"), words = box.value.trim(), name = button.dataset.tool;
  if (name === "retry_task" && !words) return say("Write what it should do differently first."), box.focus();
  const more = { retry_task: { feedback: words }, reject_task: words ? { reason: words } : {} }[name];
  const label = button.textContent, buttons = main.querySelectorAll("[data-tool]");
  isBusy = true;
  buttons.forEach(each => each.disabled = true);
  button.textContent = button.dataset.busy;
  say("");
  try {
    let reply;
    do reply = replyOf(await request("tools/call", { name, arguments: { task_id: taskId, ...more } }));
    while (reply.continuation_required);
    const news = reply.decision ? `${reply.decision} it` : `retried it with feedback, as ${reply.new_task_id}`;
    const text = `On the card of ${taskId}, the user ${news}. get_task_summary has the rest.`;
    request("ui/update-model-context", { content: [{ type: "text", text }] }).catch(() => {});
    if (reply.new_task_id) [taskId, file] = [reply.new_task_id, undefined];
    box.value = "";
  } catch (error) {
    say(error.message);
  }
  await refresh();
  isBusy = false;
  buttons.forEach(each => each.disabled = false);
  button.textContent = label;
}

main.addEventListener("click", event => {
  const button = event.target.closest("[data-tool]"), link = event.target.closest("a");
  if (button && !isBusy) act(button);
  if (!link) return;
  // The links are the dashboard's, and following one would replace this page.
  event.preventDefault();
  const address = new URL(link.getAttribute("href"), "http://card.invalid");
  if (address.searchParams.has("file")) {
    file = Number(address.searchParams.get("file"));
    refresh();
  }
  document.getElementById(address.hash.slice(1))?.scrollIntoView({ block: "nearest" });
});

const notifications = {
  "ui/notifications/host-context-changed": ({ theme }) => {
    if (theme) document.documentElement.style.colorScheme = theme;
  },
  "ui/notifications/tool-result": result => {
    // A refusal and a dry run have no task, and leave the card empty.
    const reply = result.isError ? {} : replyOf(result);
    taskId = reply.new_task_id ?? reply.task_id;
    refresh();
  },
};

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (!data.method) {
    const answer = answers.get(data.id);
    answers.delete(data.id);
    if (data.error) answer?.reject(new Error(data.error.message));
    else answer?.resolve(data.result);
  } else if (data.id === undefined) {
    notifications[data.method]?.(data.params);
  } else if (data.method === "ping" || data.method === "ui/resource-teardown") {
    if (data.method !== "ping") [taskId, asked] = [undefined, asked + 1];
    post({ id: data.id, result: {} });
  } else {
    post({ id: data.id, error: { code: -32601, message: "Method not found" } });
  }
});

// An ended task's card is not polled, but the task may have been decided elsewhere since.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.documentElement.addEventListener("pointerenter", () => isBusy || refresh());

request("ui/initialize", {
  protocolVersion: "2026-01-26",
  appInfo: { name: "bifrost", version: "1" },
  appCapabilities: {},
}).then(({ hostContext }) => {
  notifications["ui/notifications/host-context-changed"](hostContext ?? {});
  post({ method: "ui/notifications/initialized", params: {} });
  new ResizeObserver(() => {
    const height = Math.ceil(document.documentElement.getBoundingClientRect().height);
    post({ method: "ui/notifications/size-changed", params: { height } });
  }).observe(document.documentElement);
});
