// The composer works without this script. It adds words that survive, files, and the cursor's place.
"use strict";

const SEARCH_PAUSE_MS = 200;
const NO_WORDS = ["search", "files", "keep"];
const SQUEEZES = ["tight", "overfull"]; // Classes of conversation.css, added in turn while it scrolls.

const form = document.querySelector("form[data-words]");
const box = form?.elements.message_text;
const [key, ...earlierKeys] = document.querySelector("[data-words]").dataset.words.split(" ");

// ---- Typed words
//
// They are kept in this browser with the seal of the page on which they were typed. The server
// tells by that seal whether the facts under them have changed.

const wordFields = () =>
  all("input:not([type=hidden]), select, textarea", form).filter(
    (field) => !NO_WORDS.includes(field.name),
  );
const hidden = (name) => all(`[type=hidden][name=${name}]`, form).map((field) => field.value);

function addHidden(name, value) {
  if (hidden(name).includes(value)) return;
  const field = Object.assign(document.createElement("input"), { type: "hidden", name, value });
  field.dataset.added = "";
  form.append(field);
}

// Words go with a mail that is merged into a later one, and with a draft that is renewed.
function takeOverWords() {
  for (const earlier of earlierKeys.filter((each) => keptWords.of(each))) {
    if (keptWords.of(key) || keptWords.keep(key, keptWords.of(earlier))) keptWords.forget(earlier);
  }
}

// The page that says "Sent" forgets them too, but it may never have come.
function forgetSentWords() {
  const plain = (text) => text.replaceAll(/\s/g, "");
  const kept = keptWords.of(key);
  const isSent = (reply) => plain(reply.textContent) === plain(kept.fields.message_text ?? "");
  if (kept?.sentTo && all(".ours .words, .outgoing.left").some(isSent)) keptWords.forget(key);
}

function keepWords(sentTo = null) {
  const isTyped = (field) => "isTyped" in form.dataset || field.value !== servedValue(field);
  const typed = wordFields().filter(isTyped);
  form.classList.toggle("edited", typed.length > 0);
  if (!typed.length) return keptWords.forget(key);
  const isKept = keptWords.keep(key, {
    fields: Object.fromEntries(typed.map((field) => [field.name, field.value])),
    seal: hidden("earlier")[0] ?? hidden("seal")[0],
    used: hidden("used"),
    files: fileNames(),
    unticked: all("[name=keep]:not(:checked)").map((tick) => tick.dataset.name),
    sentTo,
  });
  form.classList.toggle("kept", isKept);
}

function restoreWords() {
  const kept = keptWords.of(key);
  const becameThisCard = "isNew" in form.dataset && kept?.sentTo && kept.sentTo !== form.action;
  if (!kept || becameThisCard || "isTyped" in form.dataset) return;
  const differs = (field) => (kept.fields[field.name] ?? field.value) !== field.value;
  const fields = wordFields().filter(differs);
  if (!fields.length) return;
  for (const field of fields) {
    field.value = kept.fields[field.name];
    unfoldAround(field);
  }
  for (const each of kept.used) addHidden("used", each);
  if (kept.seal && kept.seal !== hidden("seal")[0]) addHidden("earlier", kept.seal);
  document.getElementById("restored").hidden = false;
  for (const tick of all("[name=keep]")) tick.checked = !kept.unticked.includes(tick.dataset.name);
  lostFiles = kept.files.filter((name) => !fileNames().includes(name));
}

function discardWords() {
  form.reset();
  for (const field of all("[data-added]", form)) field.remove();
  for (const fold of all(".unfolds", form)) fold.open = false;
  document.getElementById("restored").hidden = true;
  lostFiles = [];
  listFiles([]);
  changed();
}

// The card that they were typed on has gone. They go on to its successor, or are shown as they are.
function showHomelessWords(panel) {
  const words = keptWords.of(key)?.fields.message_text;
  if (!words || !panel.hidden || !panel.querySelector("button")) return;
  const further = document.getElementById("refresh").getAttribute("href");
  if (further) return location.replace(further);
  panel.querySelector(".text").textContent = words;
  panel.querySelector("button").hidden = panel.hidden = false;
  on("click", "#homeless button", () => {
    keptWords.forget(key);
    panel.hidden = true;
  });
}

function changed() {
  keepWords();
  warnOfFiles();
  fitBox();
  lockButtons();
}

// ---- The text

// Send stands below the end of the text, so the box never scrolls.
function fitBox() {
  if (!box || CSS.supports("field-sizing", "content")) return;
  const scrolled = scrollY;
  box.rows = 1;
  box.style.minHeight = "";
  box.style.minHeight = `${box.scrollHeight}px`;
  scrollTo(scrollX, scrolled);
}

// Only as the page opens, so that nothing moves under a finger later.
function fitScreen() {
  const screen = document.querySelector(".screen");
  screen.classList.remove(...SQUEEZES);
  for (const squeeze of SQUEEZES) {
    fitBox();
    screen.classList.toggle(squeeze, document.documentElement.scrollHeight > innerHeight);
  }
}

const isBlank = () =>
  box.value.replace(box.dataset.opening, "").replace(box.dataset.signature, "").trim() === "";

// Between the greeting and the signature, or else above the signature.
function placeCursor() {
  const { opening, signature } = box.dataset;
  const end = signature && box.value.includes(signature) ? box.value.lastIndexOf(signature) : Infinity;
  const place = isBlank() ? opening && opening.length + 2 : box.value.slice(0, end).trimEnd().length;
  box.setSelectionRange(+place, +place);
}

function insert(button) {
  const { text } = button.dataset;
  const replacesAll = "isWhole" in button.dataset && isBlank();
  if (replacesAll) box.setSelectionRange(0, box.selectionEnd);
  const [before, after] = [box.value.slice(0, box.selectionStart), box.value.slice(box.selectionEnd)];
  const gap = (neighbour, breaks) => (neighbour.trim() ? "\n\n".slice(breaks.exec(neighbour)[0].length) : "");
  const paragraph = gap(before, /\n*$/) + text + gap(after, /^\n*/);
  box.setRangeText(paragraph, box.selectionStart, box.selectionEnd, "end");
  addHidden("used", button.value);
  closeMenus();
  changed();
}

let searching = null;

async function findPassages(field) {
  searching?.abort();
  const { signal } = (searching = new AbortController());
  await sleep(SEARCH_PAUSE_MS);
  const address = `${field.dataset.passages}?q=${encodeURIComponent(field.value)}`;
  const found = await get(address, signal).then((response) => response.json(), () => null);
  if (found) document.getElementById("passages").replaceChildren(...found.map(passageButton));
}

function passageButton(passage) {
  const button = document.getElementById("passage").content.firstElementChild.cloneNode(true);
  button.value = passage.key;
  button.querySelector("bdi").textContent = passage.title;
  button.querySelector(".excerpt").textContent = button.dataset.text = passage.text;
  return button;
}

// ---- Files

let chosenFiles = [];
let lostFiles = []; // The names of those that went with restored words. A browser keeps no file.

const fileNames = () => [
  ...lostFiles,
  ...chosenFiles.map((file) => file.name),
  ...all("[name=keep]:checked").map((tick) => tick.dataset.name),
];

// Files that are too large are held here, which spares a phone the upload.
function warnOfFiles() {
  const picker = form.elements.files;
  if (!picker) return;
  const { maxBytes } = picker.dataset;
  const size = chosenFiles.reduce((sum, file) => sum + file.size, 0);
  const tooLarge = size > maxBytes ? `A mail's files may hold ${maxBytes / 1e6} MB in all.` : "";
  const lost = lostFiles.length ? `No longer attached: ${lostFiles.join(", ")}` : "";
  picker.setCustomValidity(tooLarge);
  const textContent = tooLarge || lost;
  Object.assign(document.getElementById("file-warning"), { textContent, hidden: !textContent });
}

// A browser forgets the files of one choice at the next, and names none of them.
function listFiles(files) {
  const picker = form.elements.files;
  if (!picker) return;
  const transfer = new DataTransfer();
  for (const file of (chosenFiles = files)) transfer.items.add(file);
  picker.files = transfer.files;
  for (const row of all("#files .chosen")) row.remove();
  document.getElementById("files").append(...files.map(fileRow));
  lostFiles = lostFiles.filter((name) => !files.some((file) => file.name === name));
}

function chooseFiles(files) {
  listFiles(files);
  changed();
}

function fileRow(file) {
  const row = document.getElementById("chosen-file").content.firstElementChild.cloneNode(true);
  row.querySelector("bdi").textContent = file.name;
  row.querySelector("button").onclick = () => chooseFiles(chosenFiles.filter((each) => each !== file));
  return row;
}

// A reload would post the form once more: with its old words, and without a tap on Send.
if ("wasPosted" in live.dataset) history.replaceState(null, "", live.dataset.live);

takeOverWords();
forgetSentWords();
if (form) {
  restoreWords();
  changed();
  form.addEventListener("input", changed);
  form.addEventListener("submit", () => keepWords(form.action));
  on("click", "#restored button", discardWords);
  // These ask for another reply, or for none.
  on("submit", ".choices form:not([action$='/pick']), .instead > form", () =>
    keptWords.forget(key),
  );
  on("change", "[name=files]", (picker) => chooseFiles([...chosenFiles, ...picker.files]));
  on("input", "[data-passages]", findPassages);
  on("click", ".insert .query button", (_, event) => event.preventDefault());
  on("click", ".snippet", (button, event) => (event.preventDefault(), insert(button)));
  on("click", ".unfolds > summary", (summary, event) => {
    event.preventDefault();
    summary.parentElement.open = true;
    (summary.parentElement.querySelector("[name=cc]") ?? summary.parentElement.querySelector(FIELDS)).focus();
  });
} else {
  showHomelessWords(document.getElementById("homeless"));
}

if (box) {
  placeCursor();
  box.addEventListener("click", () => isBlank() && placeCursor(), { once: true });
  addEventListener("resize", fitBox);
}
if (form) {
  fitScreen();
  document.fonts.ready.then(fitScreen);
}
