// Saves the skill form as one types. The server applies every edit, and draws the form again when its shape changes.
import { clearMessages, refreshTips, showMessages } from "./editor_messages.js";
import { goTo, keepFolds, listSections, nearestControl, reveal } from "./editor_sections.js";
import { askToRetry, askToSignIn, csrfToken } from "./interruptions.js";

const TYPING_PAUSE_MS = 400;
const RETRY_MS = 3000;
const SLOW_MS = 4000;
const FIRST_TIMEOUT_MS = 10000;
const LONGEST_TIMEOUT_MS = 120000;

const byId = (id) => document.getElementById(id);
const [form, fields, conflict, saveState] = ["editor", "fields", "conflict", "save-state"].map(byId);

let timer;
let queue = Promise.resolve();
let timeout = FIRST_TIMEOUT_MS;
// Edits made, and how many of them the server has.
let [edits, savedEdits] = [0, 0];
// The document that the controls stood for at the last save. The server applies what differs from it.
let base = form.elements.source.value;
// A change of the form's shape that is not drawn yet: its `op`, the `focusId` after it, and any `pasted` cells.
let pending = null;
// A request that may or may not have arrived. It is sent again as it was, so that `base` is known again.
let unanswered = null;
let corrections = [];
let [isComposing, isResolving] = [false, false];
// Whether the person has been shown why their last edits cannot be saved.
let wasHeldBack = false;

const isSaved = () => edits === savedEdits && !pending;
// Boxes whose text is used by a button, and never stored.
const filledBoxes = () => [...fields.querySelectorAll("[data-unsaved]")].filter((box) => box.value.trim());

function setState(state, text) {
  saveState.dataset.state = state;
  saveState.textContent = text ?? saveState.dataset[state];
}

function showProgress() {
  setState(!isSaved() || isComposing ? "saving" : filledBoxes().length ? "unused" : "saved");
}

function saveAfter(delay) {
  clearTimeout(timer);
  timer = setTimeout(save, delay);
}

// The controls of an op are numbered as the form is drawn, so only one can wait at a time.
function reshape(op, focusId = document.activeElement.id, pasted = null) {
  if (!pending || pending.op === "redraw") pending = { op, focusId, pasted };
  fields.inert = true;
  showProgress();
  return save();
}

// One request at a time, since each starts from what the last one saved.
function save() {
  clearTimeout(timer);
  const slow = setTimeout(() => {
    if (!isSaved()) setState("slow");
    resumeEditing();
  }, SLOW_MS);
  queue = queue.then(async () => {
    const change = pending;
    try {
      if (unanswered) await post(unanswered);
      // The form holds half a word while one is composed. Its end brings the next save.
      if (!unanswered && !isSaved() && !isComposing) await post(nextRequest());
    } catch (error) {
      if (error.name === "TimeoutError") timeout = Math.min(2 * timeout, LONGEST_TIMEOUT_MS);
      setState("offline");
      saveAfter(RETRY_MS);
    }
    clearTimeout(slow);
    if (!pending || pending === change) resumeEditing(change?.focusId);
    return isSaved();
  });
  return queue;
}

function nextRequest() {
  const body = new URLSearchParams(new FormData(form));
  body.set("base", base);
  body.set("op", pending?.op ?? "");
  if (pending?.pasted) body.set(pending.pasted.name, pending.pasted.text);
  if (isResolving) body.set("resolve", "on");
  isResolving = false;
  return { body, edits, change: pending };
}

async function post(request) {
  unanswered = request;
  request.body.set("csrfmiddlewaretoken", csrfToken() ?? "");
  const response = await fetch(form.action, {
    method: "POST",
    body: request.body,
    headers: { Accept: "application/json" },
    signal: AbortSignal.timeout(timeout),
  });
  if (response.redirected) {
    setState("refused");
    return askToSignIn(form, save);
  }
  if (response.status > 500) throw new Error("The server or its database is away");
  const text = await response.text();
  [unanswered, timeout] = [null, FIRST_TIMEOUT_MS];
  const reply = JSON.parse(text);
  if (reply.conflict) {
    conflict.innerHTML = reply.conflict;
    reply.controls.forEach((name) => reveal(nearestControl(form, name)));
    conflict.showModal();
    return setState("stale");
  }
  conflict.close();
  conflict.replaceChildren();
  if (response.ok) return onSaved(reply, request);
  if (pending && pending === request.change) {
    if (pending.pasted) keepInBox(pending.pasted);
    pending = null;
  }
  if (reply.errors) showMessages(form, "error", reply.errors);
  if (reply.errors) setState("invalid");
  else if (response.status === 404) setState("gone");
  else setState("invalid", reply.detail);
  if (reply.errors && request.change) showError();
}

function showError() {
  const error = form.querySelector(".field-error");
  reveal(error);
  error?.scrollIntoView({ block: "center" });
}

// Cells that could not go into the grid wait in its paste box.
function keepInBox({ name, text }) {
  const box = form.elements[name];
  box.value = [box.value, text].filter(Boolean).join("\n");
  reveal(box);
  edits += 1;
}

function onSaved(reply, request) {
  [savedEdits, base, wasHeldBack] = [request.edits, reply.base, false];
  document.getElementsByName("revision").forEach((field) => (field.value = reply.revision));
  corrections = Object.entries(reply.corrections).map(([name, value]) => ({ name, value, typed: request.body.get(name) }));
  // A new form would lack what was typed since the request left. The next save brings another.
  const isCurrent = edits === savedEdits && pending === request.change && !isComposing;
  if (reply.form && isCurrent) redraw(reply.form, request.body.has("resolve"));
  if (!pending) Object.entries(reply.parts ?? {}).forEach(([id, html]) => byId(id) && (byId(id).innerHTML = html));
  const foldAsBefore = keepFolds(byId("preview"));
  byId("preview").innerHTML = reply.preview;
  foldAsBefore();
  byId("diagrams").innerHTML = reply.diagrams;
  byId("skill-title").textContent = reply.title;
  byId("skill-states").innerHTML = reply.states;
  byId("try-open").hidden = !reply.can_run;
  for (const box of fields.querySelectorAll("[data-unsaved]")) {
    const preview = byId(`${box.name}.preview`);
    if (preview) preview.innerHTML = (box.value && reply.pasted[box.name]) || "";
  }
  clearMessages(form, "error");
  showMessages(form, "note", reply.notes);
  refreshTips(form);
  applyCorrections();
  showProgress();
}

function redraw(html, wasChosen) {
  const drawn = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const focused = fields.contains(document.activeElement) ? document.activeElement : null;
  const twin = focused?.id ? drawn.getElementById(focused.id) : null;
  const isSame = twin && twin.value?.trim() === focused.value?.trim();
  // Someone else's edits must not move the text from under the caret.
  if (!pending && !wasChosen && focused?.matches("textarea, [type=text]") && !isSame) return;
  const [verb, prefix] = pending?.op.split(":") ?? [];
  const used = pending?.pasted ? null : { paste: `${prefix}.pasted`, infer: `${prefix}.sample` }[verb];
  const boxes = filledBoxes().filter((box) => box.name !== used);
  // The server keeps no proposals, so those not yet accepted move to the new form.
  if (byId("proposals")) drawn.getElementById("proposals")?.replaceWith(byId("proposals"));
  for (const kept of fields.querySelectorAll("[data-kept]")) drawn.getElementById(kept.id)?.replaceWith(kept);
  const foldAsBefore = keepFolds(fields);
  fields.replaceChildren(drawn);
  foldAsBefore();
  listSections(fields);
  if (focused && "kept" in focused.dataset) focused.focus();
  for (const box of boxes) byId(box.id)?.replaceWith(box);
  if (isSame && twin.isConnected) {
    if (twin.matches("textarea, [type=text]")) twin.value = focused.value;
    reveal(twin);
    twin.focus({ preventScroll: true });
    if (focused.selectionStart != null) twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
  [base, pending, corrections] = [form.elements.source.value, null, []];
}

// A normalised name shows once the person has left its field.
function applyCorrections() {
  for (const { name, value, typed } of corrections) {
    const control = form.elements[name];
    if (control && control !== document.activeElement && control.value === typed) control.value = value;
  }
  for (const mirror of form.querySelectorAll("[data-mirrors]")) {
    const control = form.elements[mirror.dataset.mirrors];
    if (control) mirror.textContent = control.value + (mirror.dataset.after ?? "");
  }
}

function resumeEditing(focusId) {
  const wasHeld = fields.inert;
  fields.inert = false;
  for (const button of fields.querySelectorAll("[data-op]")) button.inert = Boolean(pending);
  const control = wasHeld && focusId && byId(focusId);
  if (!control || conflict.open || form.querySelector(".field-error")) return;
  reveal(control);
  control.focus();
  if (control.value?.startsWith("new_")) control.select();
}

// What reads the stored draft waits until that is what the form shows.
async function afterSaving(source, action) {
  if (await save()) {
    // A request that fails offers its own retry.
    return action().catch(() => {});
  }
  if (saveState.dataset.state === "offline") askToRetry(source, () => afterSaving(source, action));
  showError();
}

function onInput(event) {
  const control = event.target;
  if (conflict.contains(control) || control.form !== form) return;
  isComposing = event.type === "compositionstart";
  if (isComposing) return showProgress();
  if (control.dataset.confirm && !confirm(control.dataset.confirm)) {
    control.value = control.querySelector("[selected]")?.value ?? control.options[0].value;
    return;
  }
  if (control.dataset.insertsInto) insert(control);
  edits += 1;
  byId("probe-result").classList.add("outdated");
  if (!["offline", "slow"].includes(saveState.dataset.state)) showProgress();
  if ("redraws" in control.dataset) reshape("redraw");
  else saveAfter(TYPING_PAUSE_MS);
}

function insert(menu) {
  const text = byId(menu.dataset.insertsInto);
  text.setRangeText(menu.value, text.selectionStart, text.selectionEnd, "end");
  text.focus();
  menu.value = "";
}

function onProposal({ target }) {
  const { proposesFrom, accepts } = target.dataset;
  if (proposesFrom) {
    afterSaving(target, () => {
      target.disabled = true;
      const request = htmx.ajax("POST", proposesFrom, { source: target, target: "#proposals" });
      return request.finally(() => (target.disabled = false));
    });
  } else if (accepts) {
    const text = byId(accepts);
    if (accepts === "examples") byId("model_written").value += `${target.value}\n`;
    text.value = `${text.value.trim()}\n${target.value}`.trim() + (accepts === "examples" ? "\n" : "");
    text.dispatchEvent(new Event("input", { bubbles: true }));
    target.closest("li").remove();
  }
}

// Home, a trace or the dashboard links to the field to mend.
function showLinkedField() {
  const name = decodeURIComponent(location.hash.slice(1));
  if (!name) return;
  const openGuard = name === "guards" ? fields.querySelector(".guard.open > .guard-head") : null;
  goTo(openGuard ?? byId(name) ?? nearestControl(form, name.replace(/^(more|view)\./, "")));
}

function showSection(event) {
  if (!event.target.hash) return;
  event.preventDefault();
  event.stopPropagation();
  goTo(byId(event.target.hash.slice(1)), "nearest");
}

function showStep(event) {
  const box = event.target.closest("#diagrams [data-step]");
  const name = [...fields.querySelectorAll(".step-name")].find((control) => control.dataset.step === box?.dataset.step);
  goTo(name);
}

async function onClick(event) {
  const control = event.target.closest("[data-op], [data-resolves], [data-closes], [data-fills-output], [data-dialog], a[href]");
  if (!control) return;
  const { op, confirm: question, thenFocus, fillsOutput, url, dialog } = control.dataset;
  if (op) {
    event.preventDefault();
    control.closest("dialog")?.close();
    if (!question || confirm(question)) reshape(op, thenFocus ?? control.id);
  } else if ("resolves" in control.dataset) {
    isResolving = true;
    save();
  } else if ("closes" in control.dataset) {
    conflict.close();
  } else if (fillsOutput) {
    fillOutput(fillsOutput);
  } else if (url) {
    afterSaving(control, () => htmx.ajax("GET", url, { source: control, target: `#${dialog}-body` }));
  } else if (!isSaved() && !wasHeldBack && control.target !== "_blank" && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    wasHeldBack = true;
    if (await save()) return location.assign(control.href);
    showError();
  }
}

function onDialogFilled({ currentTarget: body, detail: { requestConfig } }) {
  const dialog = body.closest("dialog");
  if (requestConfig.elt.dataset.dialog) {
    dialog.showModal();
    body.querySelector("input:not([type=hidden]), select, textarea, button, a")?.focus();
  }
  // A template adds its guard to the stored draft, which the form then takes in.
  if (!body.querySelector("[data-edited-draft]")) return;
  if (body.querySelector("[data-closes-dialog]")) dialog.close();
  reshape("redraw", dialog.open ? null : "guard-templates-open");
}

// A result shows which fields a tool gives, and the pickers that lacked them can now list them.
function onTryClosed() {
  if (byId("try-result") && fields.querySelector("[data-learns-fields]")) reshape("redraw");
}

// Several cells pasted into one spread over the grid. Pasted into a heading, they become the table.
function onPaste(event) {
  const grid = event.target.closest("[data-grid]");
  const text = event.clipboardData.getData("text/plain");
  if (!grid || !/[\t\n]/.test(text.trim())) return;
  const isHeading = event.target.closest("th");
  const { value, selectionStart, selectionEnd } = event.target;
  // Lines of text that go into the middle of a cell stay in that cell.
  if (!isHeading && !text.includes("\t") && selectionEnd - selectionStart < value.length && !/\n$/.test(text)) return;
  event.preventDefault();
  const hasContent = [...grid.querySelectorAll("td textarea")].some((cell) => cell.value);
  if (isHeading && hasContent && !confirm(grid.dataset.replaceQuestion)) return;
  const pasted = { name: `${grid.dataset.grid}.pasted`, text };
  if (pending && pending.op !== "redraw") return keepInBox(pasted);
  reshape(isHeading ? `paste:${grid.dataset.grid}` : `spread:${event.target.name}`, event.target.id, pasted);
}

async function fillOutput(toolIndex) {
  const prefix = `tools.${toolIndex}`;
  form.elements[`${prefix}.sample`].value = byId("try-reply").textContent;
  byId("try").close();
  await reshape(`infer:${prefix}`, `view.${prefix}.output`);
}

// A picked file goes into a hidden field as a data URL, so that it outlasts each redrawing of the dialog.
async function onFilePicked({ target: picker }) {
  if (!picker.dataset.readsInto) return;
  const field = picker.form.elements[picker.dataset.readsInto];
  const isTooLarge = [...picker.files].reduce((sum, file) => sum + file.size, 0) > picker.dataset.mostBytes;
  picker.parentNode.querySelector("[data-kept-files]")?.remove();
  picker.setCustomValidity(isTooLarge ? picker.dataset.tooLarge : "");
  field.value = "";
  if (!picker.reportValidity()) return;
  const read = (file) => new Promise((resolve) => {
    const reader = new FileReader();
    const name = encodeURIComponent(file.name);
    reader.onload = () => resolve(reader.result.replace(";base64,", () => `;name=${name};base64,`));
    reader.readAsDataURL(file);
  });
  field.value = (await Promise.all([...picker.files].map(read))).join(" ");
}

function onProbe(event) {
  event.preventDefault();
  afterSaving(event.target, () => htmx.ajax("POST", event.target.action, { source: event.target, target: "#probe-result" }));
}

showMessages(form, "note", JSON.parse(byId("notes").textContent));
refreshTips(form);
form.addEventListener("click", showStep);
listSections(fields);
byId("sections").addEventListener("click", showSection);
// Until the page has loaded, the browser moves the focus for the anchor itself.
for (const name of ["load", "hashchange"]) addEventListener(name, showLinkedField);
if (saveState) {
  form.addEventListener("input", onInput);
  form.addEventListener("compositionstart", onInput);
  form.addEventListener("click", onProposal);
  form.addEventListener("paste", onPaste);
  form.addEventListener("focusout", () => setTimeout(applyCorrections));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const id of ["probe", "probe-next", "probe-again", "probe-keep"]) byId(id).addEventListener("submit", onProbe);
  byId("probe-result").addEventListener("htmx:afterSwap", () => {
    byId("probe-result").classList.remove("outdated");
    if (document.activeElement === document.body) byId("probe-then")?.focus();
    // A new turn moves the box, and htmx gives it back its focus without scrolling. Show both, or else the turn.
    const newest = [...byId("probe-result").querySelectorAll(".earlier")].at(-1);
    if (newest) [byId("probe-then"), newest].forEach((each) => each.scrollIntoView({ block: "nearest" }));
  });
  ["try-body", "guard-templates-body"].forEach((id) => byId(id).addEventListener("htmx:afterSwap", onDialogFilled));
  byId("try").addEventListener("change", onFilePicked);
  byId("try").addEventListener("close", onTryClosed);
  document.addEventListener("click", onClick);
  addEventListener("beforeunload", (event) => (!isSaved() || filledBoxes().length) && event.preventDefault());
}
