// Keeps the preview in step with the typing. Without this, its button does the same.

const PAUSE_MS = 200;

const form = document.getElementById("wording");
const topic = document.getElementById("topic");
const example = form.querySelector(".example");
const phrases = [...form.querySelectorAll(".phrase")];
let editing = null; // The field that was last in focus.
let timer = 0;
let request = null;

async function refresh() {
  request?.abort();
  request = new AbortController();
  const body = new URLSearchParams(new FormData(form));
  let page;
  try {
    const answer = await fetch(example.dataset.preview, {
      method: "POST",
      body,
      signal: request.signal,
    });
    page = new DOMParser().parseFromString(await answer.text(), "text/html");
  } catch (error) {
    if (error.name === "AbortError") return;
  }
  const reply = document.getElementById("reply");
  const fresh = page?.getElementById("reply");
  if (!fresh) return reply.replaceChildren("There is no preview just now. Your words are still here.");
  reply.replaceChildren(...fresh.childNodes);
  showFaults();
  showEditedPhrase();
}

function showFaults() {
  const faults = [...document.getElementById("faults").content.children];
  for (const phrase of phrases) {
    const fault = faults.find((each) => each.dataset.of === phrase.dataset.name)?.textContent ?? "";
    const place = phrase.querySelector(".fault");
    if (place.textContent !== fault) place.textContent = fault;
    phrase.querySelector("textarea").setAttribute("aria-invalid", Boolean(fault));
  }
}

function showEditedPhrase() {
  const reply = document.getElementById("reply");
  for (const words of reply.querySelectorAll("[data-phrase]")) {
    if (words.classList.toggle("edited", words.dataset.phrase === editing?.name)) {
      reply.scrollTop = words.offsetTop - (reply.clientHeight - words.offsetHeight) / 2;
    }
  }
}

// Only for another example, since a field must not move while it is typed in.
function putUsedPhrasesFirst() {
  const [used, unused] = ["used", "unused"].map((id) => document.getElementById(id));
  unused.prepend(...used.children);
  for (const words of form.querySelectorAll("[data-phrase]")) {
    used.append(...phrases.filter((each) => each.dataset.name === words.dataset.phrase));
  }
}

function offerPlaceholders(field) {
  const buttons = field.dataset.placeholders.split(" ").map((name) => {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.textContent = `{${name}}`;
    button.onpointerdown = (event) => event.preventDefault(); // The keyboard stays open.
    button.onclick = () => {
      field.setRangeText(button.textContent, field.selectionStart, field.selectionEnd, "end");
      field.focus();
      field.dispatchEvent(new Event("input", { bubbles: true }));
    };
    return button;
  });
  document.getElementById("placeholders").replaceChildren(...buttons);
}

form.addEventListener("focusin", ({ target }) => {
  if (!target.matches("textarea") || target === editing) return;
  editing = target;
  offerPlaceholders(target);
  showEditedPhrase();
});

form.addEventListener("input", ({ target }) => {
  if (!target.matches("textarea")) return;
  const reset = target.closest(".phrase").querySelector("[name=reset]");
  reset.hidden = [target.value, target.dataset.saved].every((words) => words === reset.dataset.default);
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
});

example.addEventListener("change", async ({ target }) => {
  const { record, number } = form.elements;
  if (target === record) number.value = "";
  if (record) document.getElementById("example").textContent = number.value || record.value;
  await refresh();
  putUsedPhrasesFirst();
});

topic.addEventListener("change", () => topic.requestSubmit());
