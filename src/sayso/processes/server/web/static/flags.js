// Shows the flags inside the fields, and drops each once its words are gone. The server checks again.

const boxes = [...document.querySelectorAll("#flags input")];
const fields = [...document.querySelectorAll(".flagged textarea")];

const escaped = (words) => words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll(" ", "\\s+");
const finderOf = (some) => {
  const longestFirst = some.map((box) => box.value).sort((a, b) => b.length - a.length);
  const any = longestFirst.map(escaped).join("|") || "(?!)";
  return new RegExp(`(?<![\\p{L}\\p{N}])(${any})(?![\\p{L}\\p{N}])`, "u");
};

function mark(words) {
  const isKept = boxes.some((box) => box.checked && box.value === words);
  return isKept ? words : Object.assign(document.createElement("mark"), { textContent: words });
}

function show() {
  const left = new Set();
  for (const field of fields) {
    // The line break gives an empty last line its height.
    const pieces = `${field.value}\n`.split(finderOf(boxes));
    field.nextElementSibling.replaceChildren(...pieces.map((each, at) => (at % 2 ? mark(each) : each)));
    field.parentElement.classList.add("overlaid");
    for (const words of pieces.filter((_, at) => at % 2)) left.add(words.replace(/\s+/g, " "));
  }
  for (const box of boxes) box.closest("label").hidden = !left.has(box.value);
  if (boxes.length) document.getElementById("flags").hidden = !left.size;
}

addEventListener("input", show);
show();
