// Keeps a page live by fetching it again and patching the difference. Every page also works without this.
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const page = $("#page");

const GAP = 400; // the least time between refreshes, however many changes arrive
const POLL = 30_000; // for background tabs, and for leases, which expire without an event

// Times

let skew = 0;
const local = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

function span(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => seconds >= size) ?? ["s", 1];
  return Math.floor(seconds / size) + unit;
}

function countdown(seconds) {
  if (seconds <= 0) return "expired";
  return seconds >= 60 && seconds < 300 ? `${span(seconds)} ${seconds % 60}s left` : `${span(seconds)} left`;
}

function showTimes(root) {
  for (const time of $$("time[data-time]", root)) {
    const at = new Date(time.dateTime), kind = time.dataset.time;
    const ahead = Math.ceil((at - Date.now() - skew) / 1000);
    const past = ahead > -60 ? "just now" : `${span(-ahead)} ago`;
    const text = kind === "left" ? countdown(ahead) : kind === "ago" ? past : local.format(at);
    time.title ||= at.toLocaleString();
    if (time.textContent === text) continue;
    time.textContent = text;
    if (text === "expired" && root === page) refreshSoon();
  }
}

function setClock(root) {
  if (root.dataset.now) skew = new Date(root.dataset.now) - Date.now();
  showTimes(root);
}

// Patching

const touched = new Set(); // forms that hold typing, or a write whose outcome is not known
const holdsWork = (node) => [...touched].some((form) => node.contains(form));
const isKept = (node) => node.matches?.("[data-keep]");
// A form's fields can shadow its `id` and `action`, so those are read as attributes.
const idOf = (node) => node.getAttribute?.("id") ?? "";
const kindOf = (node) => `${node.nodeName}#${idOf(node)}#${node.getAttribute?.("name") ?? ""}`;

function patch(old, fresh, unpin) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (!unpin && old.dataset.pin && old.dataset.pin !== fresh.dataset.pin) return;
  if (!unpin && touched.has(old)) return; // it stays bound to the version that it was filled in for
  const ours = (name) => name === "open" || name === "aria-busy";
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && !ours(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, fresh, unpin);
}

function patchChildren(old, fresh, unpin) {
  const spare = new Map();
  for (const node of old.childNodes) {
    if (!isKept(node)) (spare.get(kindOf(node)) ?? spare.set(kindOf(node), []).get(kindOf(node))).push(node);
  }
  const pairs = [...fresh.childNodes].map((node) => [spare.get(kindOf(node))?.shift(), node]);
  const stranded = new Set();
  for (const node of [...spare.values()].flat()) holdsWork(node) ? stranded.add(node) : node.remove();
  let next = old.firstChild;
  for (const [match, node] of pairs) {
    while (next && (isKept(next) || stranded.has(next))) next = next.nextSibling;
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? node, next);
    if (match) patch(match, node, unpin);
  }
}

function show(doc, unpin = false) {
  const fresh = $("#page", doc), focused = document.activeElement;
  const pinned = $("[data-pin]");
  const overtaken = !unpin && pinned && pinned.dataset.pin !== $("[data-pin]", doc)?.dataset.pin;
  if (overtaken) $("#changed", doc)?.removeAttribute("hidden");
  const csrf = $("[name=_csrf]", doc)?.value;
  document.title = doc.title;
  setClock(fresh);
  patch(page, fresh, unpin);
  if (csrf) for (const input of $$("[name=_csrf]")) input.value = csrf; // it changes with a new sign-in
  if (focused !== document.activeElement) {
    (focused.isConnected ? focused : document.getElementById(idOf(focused)))?.focus({ preventScroll: true });
  }
}

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

// Staying live

let feed, timer, lastRefresh = 0, work = Promise.resolve();
const inTurn = (job) => (work = work.then(job).catch(() => ($("#offline").hidden = false)));

function refreshSoon(delay = 30) {
  timer ??= setTimeout(() => inTurn(refresh), Math.max(delay, lastRefresh + GAP - Date.now()));
}

async function refresh(unpin = false) {
  timer = null;
  lastRefresh = Date.now();
  if (!page.dataset.position) return;
  const response = await fetch(location.href, { signal: AbortSignal.timeout(20_000) }).catch(() => null);
  lastRefresh = Date.now();
  if (response?.redirected) return sessionEnded();
  const down = !response || response.status >= 429;
  $("#offline").hidden = !down;
  if (down) return refreshSoon(3000);
  $("#ended").hidden = true;
  show(await parse(response), unpin);
  listen();
}

function sessionEnded() {
  hangUp();
  if ([...touched].some((form) => form.isConnected) || $("#outcome")) $("#ended").hidden = false;
  else location.assign(`/signin?next=${encodeURIComponent(location.pathname + location.search)}`);
}

function hangUp() {
  feed?.close();
  feed = null;
}

// A browser allows six connections to a server, so only a tab that can be seen holds one.
function listen() {
  if (document.hidden || !page.dataset.position) return hangUp();
  if (feed) return;
  feed = new EventSource(`/api/changes?after=${page.dataset.position}`);
  feed.onmessage = () => refreshSoon();
  // The next refresh learns whether the session or only the connection has ended, and listens again.
  const lost = (delay) => () => (hangUp(), refreshSoon(delay));
  feed.addEventListener("refused", lost(0));
  feed.onerror = lost(2000);
}

// Forms

let toastTimer;
function toast(message) {
  $("#toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 4000);
}

function explain(form, message) {
  const box = Object.assign(document.createElement("div"), { className: "refusal", role: "alert" });
  box.dataset.keep = "";
  box.textContent = message;
  form.append(box);
}

function refused(form, doc) {
  const refusal = $(".refusal", doc);
  if (!refusal) {
    explain(form, $("#error-reason", doc)?.textContent ?? "The server did not take that. Try again.");
    return refreshSoon();
  }
  const { key, field } = refusal.dataset;
  // Now that they have been told, the form may act on today's version or, in a review, on the one on screen.
  const today = doc.getElementById(idOf(form))?.elements?.version?.value;
  const version = form.closest("[data-pin]")?.dataset.pin ?? today;
  if (version && form.elements.version) form.elements.version.value = version;
  form.elements.idempotency_key.value = key;
  form.append(refusal);
  refusal.scrollIntoView({ block: "nearest" });
  const input = document.getElementById(`${idOf(form)}-${field.replace(/\[(\d+)\]\./, ".$1.").replace(/\[.*/, "")}`);
  input?.setAttribute("aria-invalid", "true");
  input?.focus();
  if (!$("input:not([type=hidden]), textarea, select", form)) touched.delete(form);
  if (!$("#error", doc)) refreshSoon();
}

async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  $(".refusal", form)?.remove();
  for (const input of $$("[aria-invalid]", form)) input.removeAttribute("aria-invalid");
  const response = await fetch(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
  if (!response) return explain(form, "The server could not be reached. It is safe to try again.");
  const doc = await parse(response), secret = $("#outcome.secret", doc);
  if (!response.ok && !response.redirected && !secret) return refused(form, doc);
  touched.delete(form);
  if (response.redirected && new URL(response.url).pathname !== location.pathname) {
    page.removeAttribute("data-position");
    return location.assign(response.url);
  }
  form.reset();
  const opened = form.closest("details");
  if (opened) (opened.open = false), $("summary", opened).focus();
  if (secret) $("#outcome")?.remove(), $("#content").before(secret), secret.focus();
  else if (form.dataset.done) toast(form.dataset.done);
  // Their own write may move a pinned task on by one version. Anything later is someone else's, and unread.
  const pin = $("[data-pin]", doc)?.dataset.pin;
  if (response.ok) show(doc, Boolean(form.closest("[data-pin]")) && (!pin || Number(pin) === Number(body.get("version")) + 1));
  else refreshSoon();
}

function filter(form) {
  const given = [...new FormData(form)].filter(([, value]) => value.trim());
  location.assign(form.getAttribute("action") + (given.length ? `?${new URLSearchParams(given)}` : ""));
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy || form.matches("[data-command], [data-filters]")) event.preventDefault();
  if (form.matches("[data-filters]")) return filter(form);
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  if (!form.matches("[data-command]")) return;
  touched.add(form);
  inTurn(() => send(form).finally(() => (form.ariaBusy = null)));
});
addEventListener("input", ({ target }) => target.form?.matches("[data-command]") && touched.add(target.form));
addEventListener("change", ({ target }) => target.matches("[data-filters] select") && target.form.requestSubmit());

// Clicks and keys

function switchTheme(choice) {
  const root = document.documentElement, system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme === "system" ? system : root.dataset.theme) === "dark" ? "light" : "dark";
  const theme = (root.dataset.theme = choice || (other === system ? "system" : other));
  document.cookie = `crewlog_theme=${theme}; path=/; max-age=31536000; samesite=lax`;
  for (const button of $$("[data-theme-switch][aria-pressed]")) button.ariaPressed = button.dataset.themeSwitch === theme;
}

async function copy(source) {
  getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS and on localhost.
  await navigator.clipboard?.writeText(source.textContent).then(() => toast("Copied"), () => {});
  if (!navigator.clipboard) toast("Selected. Copy it with your keyboard.");
}

addEventListener("click", (event) => {
  const { target } = event, data = target.closest("a, button")?.dataset ?? {};
  for (const menu of $$(".floating[open]")) if (!menu.contains(target)) menu.open = false;
  const reveal = target.closest(".reveal:not([open]) > summary")?.parentNode;
  if (reveal) setTimeout(() => reveal.contains($(":focus:not(summary)")) || $("input:not([type=hidden]), textarea", reveal)?.focus());
  if ("themeSwitch" in data) switchTheme(data.themeSwitch);
  if (data.copy) copy(document.getElementById(data.copy));
  if (data.dismiss) event.preventDefault(), document.getElementById(data.dismiss).remove();
  if ("unpin" in data) {
    event.preventDefault();
    for (const refusal of $$("[data-pin] .refusal")) refusal.remove();
    inTurn(() => refresh(true).then(() => $("#main").focus()));
  }
});

function step(by) {
  const items = $$("[data-item]"), at = items.indexOf(document.activeElement);
  items[at < 0 ? 0 : at + by]?.focus();
}

let prefix = "";
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || key === "Shift") return;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (key === "Escape") {
    const open = target.closest("details[open]");
    return open ? ((open.open = false), $("summary", open).focus()) : target.form && target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea, select")) return;
  const keys = prefix + key;
  prefix = keys === "g" ? "g " : "";
  const bound = $$("[data-keys]").find((each) => each.dataset.keys === keys);
  if (bound) bound.click();
  else if (keys === "j" || keys === "k") step(keys === "j" ? 1 : -1);
  else if (keys === "/") ($("#filters [type=search]") ?? $("#filters select"))?.focus();
  else return;
  event.preventDefault();
});

document.addEventListener("visibilitychange", () => (document.hidden ? hangUp() : refreshSoon()));
addEventListener("pagehide", () => (hangUp(), $("#outcome")?.remove()));
addEventListener("pageshow", (event) => event.persisted && location.reload());
setInterval(refreshSoon, POLL);
setInterval(() => document.hidden || showTimes(page), 1000);
setClock(page);
listen();
