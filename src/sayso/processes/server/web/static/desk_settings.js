// Asks before a page with typed words is left. Every form works without this.

const isTyped = (field) => field.value !== (field.dataset.saved ?? field.defaultValue);
let submitted = null;

addEventListener("submit", (event) => (submitted = event.defaultPrevented ? null : event.target));
addEventListener("beforeunload", (event) => {
  const fields = document.querySelectorAll("[data-holds-words] textarea");
  if ([...fields].some((field) => field.form !== submitted && isTyped(field))) {
    event.preventDefault();
  }
  submitted = null;
});
