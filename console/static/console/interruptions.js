// When the sign-in has expired, or the database or the network is away, the page stays as it is and repeats its request later.

const REPLY_CHECK_MS = 200;
const READ_TIMEOUT_MS = 20000;
const POLL_RETRY_MS = 2000;
const TOKEN_FIELD = "csrfmiddlewaretoken";

const byId = (id) => document.getElementById(id);
const [signedOut, unavailable, unreachable] = ["signed-out", "unavailable", "unreachable"].map(byId);
const signIns = new BroadcastChannel("signed-in");
// The last request of each element that was turned away, as a function that repeats it.
const held = new Map();
let replyCheck;
// The form that may go although the browser says that it is offline, since the server answered.
let checkedForm;

const cookie = (name) => document.cookie.match(new RegExp(`(?:^|; )${name}=(\\w+)`))?.[1];

// Each sign-in changes the token, so the one that came with the page may be stale.
export const csrfToken = () => cookie("csrftoken");

export const askToSignIn = (source, repeat) => hold(signedOut, source, repeat);
export const askToRetry = (source, repeat) => hold(unreachable, source, repeat);

function hold(dialog, source, repeat) {
  held.set(source, repeat);
  if (dialog.open) return;
  dialog.returnValue = "";
  dialog.showModal();
}

function onClose({ target }) {
  const repeats = [...held.values()];
  held.clear();
  if (target.returnValue === "retry") repeats.forEach((repeat) => repeat());
}

function takeExpiryCookie() {
  if (!cookie("sign_in_expired")) return false;
  document.cookie = "sign_in_expired=; max-age=0; path=/";
  return true;
}

// Sent while offline, a form would give way to the browser's error page, with all that was typed in it.
async function submitIfReachable(form, submitter) {
  const signal = AbortSignal.timeout(READ_TIMEOUT_MS);
  const response = await fetch("/healthz", { cache: "no-store", signal }).catch(() => null);
  if (!response) return askToRetry(form, () => form.requestSubmit(submitter));
  checkedForm = form;
  form.requestSubmit(submitter);
  checkedForm = null;
}

function onSubmit(event) {
  const { target: form, submitter, defaultPrevented } = event;
  const token = form.elements[TOKEN_FIELD];
  if (defaultPrevented || !token) return;
  if (!navigator.onLine && form !== checkedForm) {
    event.preventDefault();
    return submitIfReachable(form, submitter);
  }
  token.value = csrfToken() ?? token.value;
  takeExpiryCookie();
  clearInterval(replyCheck);
  replyCheck = setInterval(() => {
    if (!takeExpiryCookie()) return;
    clearInterval(replyCheck);
    submitter?.classList.remove("working");
    askToSignIn(form, () => form.requestSubmit(submitter));
  }, REPLY_CHECK_MS);
}

function onHtmxRequest({ detail }) {
  const { formData, verb, target, elt: source } = detail;
  if (verb === "get" || isPoll(source)) detail.timeout ||= READ_TIMEOUT_MS;
  // The last result must not pass for that of this request.
  target?.querySelectorAll("[data-result]").forEach((result) => result.remove());
  if (formData.has(TOKEN_FIELD) && csrfToken()) formData.set(TOKEN_FIELD, csrfToken());
}

function onHtmxReply(event) {
  const { xhr } = event.detail;
  if (xhr.status < 500) byId("reconnecting").hidden = true;
  const isSignedOut = new URL(xhr.responseURL).pathname === "/sign-in/";
  if (!isSignedOut && xhr.status < 500) return;
  event.preventDefault();
  onHtmxFailure(event, isSignedOut ? signedOut : [500, 503].includes(xhr.status) ? unavailable : unreachable);
}

// What a person asked for waits for their word. What the page asked for by itself, it asks for again.
function onHtmxFailure({ detail: { target, requestConfig } }, dialog = unreachable) {
  const { verb, path, elt: source, formData: values } = requestConfig;
  // A repeat that fails comes back here.
  const repeat = () => htmx.ajax(verb, path, { source, target, values }).catch(() => {});
  if (dialog !== unreachable || !isPoll(source)) return hold(dialog, source, repeat);
  byId("reconnecting").hidden = false;
  if (!source.matches("[hx-trigger^=every]")) setTimeout(() => source.isConnected && repeat(), POLL_RETRY_MS);
}

const isPoll = (source) => source.matches("[hx-trigger^=load], [hx-trigger^=every]");

if (signedOut) {
  for (const dialog of [signedOut, unavailable, unreachable]) dialog.addEventListener("close", onClose);
  // What one person meant to do is never done in the name of another.
  signIns.onmessage = ({ data }) => signedOut.close(data === signedOut.dataset.person ? "retry" : "");
  // On the window, so that whatever cancels a submission has already run.
  addEventListener("submit", onSubmit);
  addEventListener("pagehide", () => clearInterval(replyCheck));
  document.addEventListener("htmx:configRequest", onHtmxRequest);
  document.addEventListener("htmx:beforeSwap", onHtmxReply);
  document.addEventListener("htmx:sendError", onHtmxFailure);
  document.addEventListener("htmx:timeout", onHtmxFailure);
}

const signedIn = document.querySelector("[data-signed-in]");
if (signedIn) {
  signIns.postMessage(signedIn.dataset.signedIn);
  close();
}
