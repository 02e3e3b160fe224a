// Every page works without this script. It adds local times, keys, and updates that move nothing.
"use strict";

const PAUSE_MS = 1000; // Between two updates, at least.
const RETRY_MS = 5000;
const SETTLE_MS = 750; // A tap this soon was meant for the page before.
const KEEP_WORDS_MS = 7 * 24 * 3600 * 1000;
const CONTROLS =
  "a:not([data-may-go]), button:enabled, input:not([type=hidden]), select, summary, textarea";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const on = (type, selector, act) =>
  addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) act(target, event);
  });

const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes(root) {
  for (const time of all("time", root)) {
    time.title = time.textContent;
    time.textContent = timeFormat.format(new Date(time.dateTime));
  }
}

// ---- Buttons and keys

let hasSettled = false;

// Typed words can be sent although their card has gone: the server says what has changed.
const isLocked = (button) => button.matches(".gone *:not(.edited *)");

function lockButtons() {
  for (const button of all(".decision button, .gone button, [aria-disabled]")) {
    button.setAttribute("aria-disabled", !hasSettled || isLocked(button));
  }
}

on("click", "[aria-disabled=true]", (button, event) => {
  const isPointer = event.detail > 0;
  if (isPointer || isLocked(button) || button.matches(".send")) event.preventDefault();
});

// Enter is the key that people press without looking.
on("keydown", "[data-no-enter]", (_, event) => event.key === "Enter" && event.preventDefault());

const keysAreOn = () => !document.cookie.includes("sayso_keys=off");

// A key leads to a button, and never presses one.
on("keydown", "body", (_, event) => {
  if (event.key === "Escape") closeMenus();
  const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const target = all("[data-key]").find((each) => each.dataset.key === event.key?.toLowerCase());
  if (!target || !keysAreOn()) return;
  event.preventDefault();
  if (target.matches("a")) return target.click();
  const field = target.matches("summary") ? target.parentElement.querySelector(FIELDS) : target;
  unfoldAround(field);
  field.focus();
});

for (const box of all("#keys input")) {
  box.closest("section").hidden = false;
  box.checked = keysAreOn();
  box.onchange = () => (document.cookie = `sayso_keys=off; path=/; max-age=${box.checked ? 0 : 3e7}`);
}

function unfoldAround(element) {
  for (const fold of all("details")) if (fold.contains(element)) fold.open = true;
}

const MENUS = ":is(.menu, .sheet, .filters details)[open]";

function closeMenus(except = null) {
  for (const menu of all(MENUS).filter((each) => !each.contains(except))) {
    if (menu.contains(document.activeElement)) menu.firstElementChild.focus();
    menu.open = false;
  }
}

on("click", "html", (_, event) => closeMenus(event.target));

// ---- Typed words and ticks

const FIELDS = ".decision :is(textarea, select, input:not([type=hidden])), #question textarea";
const servedValue = (field) => field.defaultValue ?? field.querySelector("[selected]")?.value;
const typedFields = () =>
  all(FIELDS).filter((field) => field.value !== servedValue(field) || "typed" in field.dataset);
const isKept = (field) => field.matches(".kept :not([type=file]), [type=search]");
const unkeptFields = () => typedFields().filter((field) => !isKept(field));
let submitted = null;

on("submit", "form", (form) => (submitted = form));
addEventListener("beforeunload", (event) => {
  if (unkeptFields().some((field) => field.form !== submitted)) event.preventDefault();
  submitted = null;
});

// The words of unsent replies, by conversation. A browser may refuse to store any.
const keptWords = {
  prefix: "sayso.words ",
  attempt(act) {
    try {
      return act(localStorage);
    } catch {
      return null;
    }
  },
  of(key) {
    return this.attempt((storage) => JSON.parse(storage.getItem(this.prefix + key)));
  },
  keep(key, words) {
    const json = JSON.stringify({ ...words, at: Date.now() });
    return this.attempt((storage) => storage.setItem(this.prefix + key, json)) !== null;
  },
  forget(key) {
    this.attempt((storage) => storage.removeItem(this.prefix + key));
  },
  forgetBefore(moment) {
    const names = this.attempt(Object.keys)?.filter((name) => name.startsWith(this.prefix)) ?? [];
    const keys = names.map((name) => name.slice(this.prefix.length));
    for (const key of keys) if (!(this.of(key)?.at >= moment)) this.forget(key);
  },
};

keptWords.forgetBefore(Date.now() - KEEP_WORDS_MS);
on("submit", "[action='/signout']", () => keptWords.forgetBefore(Infinity));
for (const toast of all("[data-sent]")) {
  for (const key of toast.dataset.sent.split(" ")) if (keptWords.of(key)?.sentTo) keptWords.forget(key);
  setTimeout(() => (toast.style.visibility = "hidden"), toast.dataset.seconds * 1000);
}

const ticked = () => all("[name=ticked]:checked");

function tick(ids) {
  for (const box of all("[name=ticked]")) box.checked = ids.includes(box.value);
  for (const count of all("[data-ticked]")) count.textContent = ticked().length;
}

on("change", "[name=ticked]", () => tick(ticked().map((box) => box.value)));
on("click", "[data-tick-list]", () => {
  const lists = [...new Set(ticked().map((box) => box.closest("ul")))];
  tick(lists.flatMap((list) => all("[name=ticked]", list)).map((box) => box.value));
});

// ---- Updates
//
// Within the part marked data-live, only two things follow the server, each matched by its id:
// the content of a data-slot, and the children of a data-list. A change is tried and measured
// before the browser paints. If it has moved a control or a panel on the screen, it is taken back,
// and waits behind the link #refresh. A child that has left its list stays, marked as gone.

const NOTHING_HELD = { held: 0, heldNotices: 0 };

let live = document.querySelector("[data-live]");
let latest = null; // The server's last version of it.
let told = NOTHING_HELD; // What a screen reader has heard of already.

function placeOf(element) {
  const { x, y } = element.getBoundingClientRect();
  return `${x} ${y}`;
}

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight && element.checkVisibility?.() !== false;
}

function quietly(change, takeBack) {
  const fixed = all(`main :is(${CONTROLS}, .panel):not(#refresh)`).filter(isOnScreen);
  const [places, scrolled] = [fixed.map(placeOf), scrollY];
  change();
  if (fixed.every((element, n) => placeOf(element) === places[n])) return true;
  takeBack();
  if (scrollY !== scrolled) scrollTo(scrollX, scrolled);
  return false;
}

const asServed = (slot) => slot.innerHTML.replaceAll(/ aria-disabled="\w+"/g, "");

function updateSlot(slot, fresh) {
  if (!fresh || asServed(fresh) === asServed(slot) || slot.closest(".gone")) return true;
  if ([document.activeElement, ...typedFields()].some((each) => slot.contains(each))) return false;
  const old = [...slot.childNodes];
  const change = () => slot.replaceChildren(...fresh.cloneNode(true).childNodes);
  return quietly(change, () => slot.replaceChildren(...old));
}

function updateList(list, fresh) {
  const wanted = [...fresh.children];
  const shown = new Map([...list.children].map((child) => [child.id, child]));
  // Past the end of the server's page, a row may well be waiting still.
  const isGone = (child) =>
    !wanted.some(({ id }) => id === child.id) && !(+child.dataset.seq > +fresh.dataset.endsAt);
  const newlyGone = [...shown.values()].filter((child) => isGone(child) && !child.matches(".gone"));
  for (const child of shown.values()) child.classList.toggle("gone", isGone(child));

  const gone = all(":scope > .gone", list);
  const spent = gone.filter((child) => !child.querySelector(CONTROLS));
  const isNew = (child) => !shown.has(child.id) && !(child.matches(".empty") && shown.size);
  const added = wanted.filter(isNew).map((child) => child.cloneNode(true));
  const section = list.closest("section[hidden]");
  const opens = section && added.length > 0;
  const change = () => {
    for (const child of added) {
      const later = wanted.slice(wanted.findIndex(({ id }) => id === child.id));
      list.insertBefore(child, shown.get(later.find(({ id }) => shown.has(id))?.id) ?? null);
    }
    for (const child of spent) child.hidden = true;
    if (opens) section.hidden = false;
  };
  const takeBack = () => {
    for (const child of added) child.remove();
    for (const child of spent) child.hidden = false;
    if (opens) section.hidden = true;
  };
  const isQuiet = added.length + spent.length === 0 || quietly(change, takeBack);
  if (isQuiet) for (const child of spent) child.remove();

  const rows = (children) => children.filter((child) => "seq" in child.dataset).length;
  return {
    isTidy: (isQuiet || added.length === 0) && gone.length === spent.length,
    came: isQuiet ? rows(added) : 0,
    held: isQuiet ? 0 : rows(added),
    went: rows(newlyGone),
    heldNotices: isQuiet ? 0 : added.filter((child) => child.matches(".notice")).length,
  };
}

function update(fresh) {
  const twin = (element) => fresh.ownerDocument.getElementById(element.id);
  const lists = all("[data-list]", live).filter(twin).map((list) => updateList(list, twin(list)));
  const slots = all("[data-slot]", live).map((slot) => updateSlot(slot, twin(slot)));
  const sum = (name) => lists.reduce((total, list) => total + list[name], 0);
  const [came, held, went, heldNotices] = ["came", "held", "went", "heldNotices"].map(sum);
  const isBehind = slots.includes(false) || lists.some((list) => !list.isTidy);

  const further = fresh.querySelector("#refresh");
  if (!further.hidden) offer(further.textContent, further.getAttribute("href"));
  else if (heldNotices) offer("Show a warning");
  else offer(held ? `Show ${held} new` : isBehind ? "Refresh" : "");

  const arrived = came + held - told.held;
  announce(
    heldNotices > told.heldNotices && "There is a new warning.",
    arrived > 0 && `${arrived} new.`,
    went > 0 && `${went} no longer waiting.`,
  );
  told = { held, heldNotices };
  latest = fresh;
  lockButtons();
}

function announce(...news) {
  const words = news.filter(Boolean).join(" ");
  if (words) document.getElementById("news").replaceChildren(words);
}

function offer(words, href = "") {
  const link = document.getElementById("refresh");
  link.hidden = !words;
  if (link.textContent !== words) link.textContent = words;
  link.setAttribute("href", href);
}

on("click", "#refresh", (link, event) => {
  // Typed words that would be lost stay in this tab.
  link.target = unkeptFields().length ? "_blank" : "";
  if (link.getAttribute("href")) return;
  event.preventDefault();
  if (link.target) return open(live.dataset.live || location.href, "_blank", "noopener");
  if (!latest || "reloads" in live.dataset) return location.assign(live.dataset.live || location.href);
  const ids = ticked().map((box) => box.value);
  live.replaceWith((live = latest.cloneNode(true)));
  told = NOTHING_HELD;
  tick(ids);
  settle();
  Object.assign(live.querySelector("h1"), { tabIndex: -1 }).focus();
});

// A hidden tab asks for nothing. It would hold one of the browser's six connections.
let watching = null;

async function watch() {
  watching?.abort();
  if (document.hidden || !live) return;
  const { signal } = (watching = new AbortController());
  let mark = "";
  while (!signal.aborted) {
    try {
      mark = await (await get(`/live?seen=${mark}`, signal)).text();
      const response = await get(live.dataset.live || location.href, signal);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if ("follows" in live.dataset && !page.querySelector("[data-follows]")) {
        return location.replace(live.dataset.live);
      }
      showLocalTimes(page);
      const fresh = page.getElementById("live");
      update(fresh);
      if (!("live" in fresh.dataset)) return;
      await sleep(PAUSE_MS);
    } catch (error) {
      if (signal.aborted) return;
      [mark, latest] = ["", null];
      offer(error.cause === 401 ? "Signed out" : "Offline");
      if (error.cause === 401) return;
      await sleep(RETRY_MS);
    }
  }
}

async function get(address, signal) {
  const response = await fetch(address, { signal, headers: { "X-Sayso-Live": "1" } });
  if (!response.ok) throw new Error(address, { cause: response.status });
  return response;
}

async function settle() {
  hasSettled = false;
  lockButtons();
  await sleep(SETTLE_MS);
  hasSettled = true;
  lockButtons();
}

showLocalTimes(document);
for (const button of all("[data-tick-list]")) button.hidden = false;
settle();
addEventListener("pageshow", watch);
document.addEventListener("visibilitychange", watch);
