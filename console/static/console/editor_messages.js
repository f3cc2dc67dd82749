// Puts the server's messages beside the controls of the skill form.
import { nearestControl, reveal } from "./editor_sections.js";

// By kind, the messages that were shown last.
const shown = {};

export function clearMessages(form, kind) {
  form.querySelectorAll(`.field-${kind}`).forEach((message) => message.remove());
}

// `kind` is "error" for what stops the save, "note" for what is left to do, or "tip" for lint.
export function showMessages(form, kind, messages) {
  clearMessages(form, kind);
  for (const [name, text] of Object.entries(messages)) {
    const control = nearestControl(form, name);
    const message = Object.assign(document.createElement("p"), { className: `field-${kind}`, textContent: text });
    if (kind === "error") message.role = "alert";
    if (control.id === "fields") control.prepend(message);
    else control.append(message);
    // A section that the person has closed over a note or a tip stays closed.
    if (kind === "error" || shown[kind]?.[name] !== text) reveal(control);
  }
  shown[kind] = messages;
}

let [tipsWanted, isFetchingTips] = [false, false];

// One request at a time, and another only if the draft was saved meanwhile.
export async function refreshTips(form) {
  tipsWanted = true;
  if (isFetchingTips) return;
  isFetchingTips = true;
  while (tipsWanted) {
    tipsWanted = false;
    const response = await fetch(form.dataset.tips).catch(() => null);
    if (response?.ok && !response.redirected) showMessages(form, "tip", await response.json().catch(() => ({})));
  }
  isFetchingTips = false;
}
