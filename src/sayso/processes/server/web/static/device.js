// What a browser does for Sayso besides showing pages: the service worker, push and passkeys.
// Every page loads this. A control that needs it stays hidden where the browser lacks the means.

const { reviewer } = document.querySelector("script[src*='device.js']").dataset;
const find = (selector) => document.querySelector(selector);

const toBytes = (text) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (each) => each.charCodeAt());
const toText = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function post(path, fields = {}) {
  const body = new URLSearchParams({ csrf: find("[name=csrf]")?.value ?? "", ...fields });
  const response = await fetch(path, { method: "POST", body });
  if (response.ok) return response;
  const { message, required_action: fix = "" } = await response.json();
  throw new Error(`${message} ${fix}`, { cause: "refused" });
}

// Shows a part of the page in place of its excuse, and runs `act` for one tap at a time.
function enable(part, act, explain) {
  const [button, problem] = [part.querySelector("button"), part.querySelector("[role=alert]")];
  part.querySelector("[data-excuse]")?.remove();
  button.hidden = false;
  button.onclick = async (event) => {
    event.preventDefault();
    [button.disabled, problem.textContent] = [true, ""];
    try {
      if ((await act()) === "leaving") return;
    } catch (error) {
      problem.textContent = error.cause === "refused" ? error.message : explain(error);
    }
    button.disabled = false;
  };
}

navigator.serviceWorker?.register("/service-worker.js");

// ---- Push

const hasPush = "PushManager" in window && "Notification" in window && "serviceWorker" in navigator;
const pushManager = async () => (await navigator.serviceWorker.ready).pushManager;
const currentSubscription = async () => (await pushManager()).getSubscription();

async function handIn(subscription) {
  const { endpoint, keys } = subscription.toJSON();
  await post("/me/push", { endpoint, ...keys });
  localStorage.pushIsFor = reviewer;
}

async function switchPush(isOn, key) {
  // First of all, since Safari asks only as the direct result of a tap.
  if (isOn && (await Notification.requestPermission()) !== "granted") throw new Error("denied");
  delete localStorage.pushIsFor;
  if (!isOn) await post("/me/push/off");
  await (await currentSubscription())?.unsubscribe();
  if (!isOn) return;
  const options = { userVisibleOnly: true, applicationServerKey: toBytes(key) };
  await handIn(await (await pushManager()).subscribe(options));
}

// A subscription ends with its session. When the same person signs in again here, it goes on.
async function resumePush() {
  if (!reviewer) return void (localStorage.wasSignedOut = "yes");
  if (!localStorage.wasSignedOut) return;
  const subscription = localStorage.pushIsFor === reviewer && (await currentSubscription());
  if (subscription) await handIn(subscription);
  delete localStorage.wasSignedOut;
  if (subscription) find("#push button")?.setAttribute("aria-checked", true);
}

if (hasPush) resumePush().catch(console.warn);

if (hasPush && find("#push")) {
  const button = find("#push button");
  const flip = async () => {
    const isOn = button.getAttribute("aria-checked") !== "true";
    await switchPush(isOn, button.dataset.vapid);
    button.setAttribute("aria-checked", isOn);
  };
  if (Notification.permission !== "granted") button.setAttribute("aria-checked", false);
  enable(find("#push"), flip, () =>
    Notification.permission === "granted"
      ? "That did not work. Check the connection, and try again."
      : "Notifications are not allowed. Allow them for Sayso in the settings of this browser or phone.",
  );
}

// ---- Passkeys

async function askForPasskey(form) {
  const options = await (await post(form.dataset.challenge)).json();
  options.challenge = toBytes(options.challenge);
  if (!options.user) return navigator.credentials.get({ publicKey: options });
  for (const each of [options.user, ...options.excludeCredentials]) each.id = toBytes(each.id);
  return navigator.credentials.create({ publicKey: options });
}

// `toJSON` would do this, but iPhones have it only since iOS 18.4.
function asJson({ id, type, response }) {
  const names = ["clientDataJSON", "attestationObject", "authenticatorData", "signature"];
  const parts = names.filter((name) => response[name]).map((name) => [name, toText(response[name])]);
  return JSON.stringify({ id, rawId: id, type, response: Object.fromEntries(parts) });
}

const passkeyForm = window.PublicKeyCredential && find("form[data-challenge]");

if (passkeyForm) {
  const answer = async () => {
    passkeyForm.elements.answer.value = asJson(await askForPasskey(passkeyForm));
    passkeyForm.submit();
    return "leaving";
  };
  enable(passkeyForm, answer, ({ name }) =>
    name === "InvalidStateError" ? "This device has your passkey already." : passkeyForm.dataset.failed,
  );
}

// ---- Installing, and copying

if (matchMedia("(display-mode: standalone)").matches) find("#install")?.remove();

addEventListener("beforeinstallprompt", (offer) => {
  if (find("#install")) enable(find("#install"), () => offer.prompt(), () => "Use the browser's menu.");
});

for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  button.hidden = false;
  button.onclick = async () => {
    const { copy } = button.dataset; // What holds the text. Without it, this page's address.
    await navigator.clipboard.writeText(copy ? find(copy).textContent : location.href);
    button.textContent = "Copied";
  };
}
