// Small behaviours that any page asks for with a data attribute.
import "./composition.js";
import "./interruptions.js";

function showLocalTimes() {
  const format = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time[datetime]")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
}

// A title proposes the name, until the person types a name of their own.
function proposeNames(title) {
  const name = document.getElementById(title.dataset.proposes);
  let proposed = title.form.querySelector("[data-title]") ? name.value : "";
  title.addEventListener("input", async () => {
    const typed = title.value;
    // Without a proposal, the server makes the name from the title.
    const reply = await fetch(`/skills/propose-name/?${new URLSearchParams({ title: typed })}`).catch(() => null);
    const proposal = await reply?.text();
    if (reply?.ok && !reply.redirected && title.value === typed && name.value === proposed) {
      name.value = proposed = proposal;
    }
  });
}

// A template gives its title, unless the person has typed one.
function takeTitle(starter) {
  const title = starter.form.elements.title;
  const given = [...starter.form.querySelectorAll("[data-title]")].map((each) => each.dataset.title);
  if (given.includes(title.value)) {
    title.value = starter.dataset.title;
    title.dispatchEvent(new Event("input"));
  }
}

function countTicked(form) {
  for (const label of form.querySelectorAll("[data-counts]")) {
    const count = form.querySelectorAll(`[name="${label.dataset.counts}"]:checked`).length;
    label.textContent = count ? `${label.dataset.some} ${count}` : label.dataset.none;
  }
}

// Unsent text outlasts a reload or a visit to another page. A form that is refused draws it again itself.
function keepUnsent(field) {
  const key = field.dataset.keeps;
  field.value ||= sessionStorage.getItem(key) ?? "";
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  field.form.addEventListener("submit", () => sessionStorage.removeItem(key));
}

// The choice is kept only while it differs from the system's.
function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  const seconds = root.dataset.theme === system ? 0 : 365 * 24 * 3600;
  document.cookie = `theme=${root.dataset.theme}; path=/; samesite=lax; max-age=${seconds}`;
}

document.addEventListener("keydown", ({ key }) => {
  const menu = key === "Escape" && document.querySelector("details.menu[open]");
  if (menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    menu.open = menu.contains(target);
  }
  if (target.closest("[data-back]")) history.back();
  if (target.closest("[data-prints]")) print();
  if (target.closest("[data-switches-theme]")) switchTheme();
  const toggle = target.closest("[data-expands]");
  if (toggle) toggle.ariaExpanded = toggle.ariaExpanded !== "true";
  if (target.dataset.copy) {
    const source = document.getElementById(target.dataset.copy);
    getSelection().selectAllChildren(source);
    // Pages served without TLS have no clipboard, and leave the text selected instead.
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(source.textContent);
      target.textContent = target.dataset.done;
    }
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.all) {
    for (const box of target.form.querySelectorAll(`[name="${target.dataset.all}"]:enabled`)) {
      box.checked = target.checked;
    }
  }
  if (target.form) countTicked(target.form);
  if ("title" in target.dataset) takeTitle(target);
  if (target.form?.matches("[data-submits-on-change]")) target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A pressed button shows that it is at work, and a second press sends nothing.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || !form.matches("[method=post]:not([data-downloads])")) return;
  if (form.querySelector(".working") || event.submitter?.matches(".working")) event.preventDefault();
  else event.submitter?.classList.add("working");
});
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll(".working")) button.classList.remove("working");
});

document.addEventListener("htmx:afterSwap", showLocalTimes);
document.querySelectorAll("[data-proposes]").forEach(proposeNames);
document.querySelectorAll("[data-keeps]").forEach(keepUnsent);
showLocalTimes();
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
// The server sums figures by the viewer's days.
document.cookie = `zone=${timeZone}; path=/; samesite=lax; max-age=${365 * 24 * 3600}`;
for (const field of document.querySelectorAll("[data-zone]")) field.value = timeZone;
for (const field of document.querySelectorAll("[data-utc]")) {
  const moment = new Date(`${field.value}Z`);
  field.value = new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}
