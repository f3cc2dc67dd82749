// The skill form's folded sections: which of them are open, and the list that leads to them.

const byId = (id) => document.getElementById(id);

export function reveal(element) {
  const start = element?.matches("summary") ? element.parentElement.parentElement : element;
  for (let fold = start?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  // The menus that add to a branch stand beside its fold, so that the steps within it always show.
  const branch = element?.matches(".block, .block > select") && element.closest(".step");
  if (branch) branch.firstElementChild.open = true;
}

// Opens what holds the element, and puts the focus on it or on its first control.
export function goTo(element, block = "center") {
  if (!element) return;
  reveal(element);
  const controls = "summary, textarea, select, button, a[href], input:not([type=hidden])";
  const inside = [...element.querySelectorAll(controls)].filter((each) => each.checkVisibility());
  const control = element.matches(controls) ? element : (inside.find((each) => each.matches("summary, textarea")) ?? inside[0]);
  control?.focus({ preventScroll: true });
  element.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : block });
}

// A name such as `tools.0.timeout` leads to its control, or else to the nearest one around it.
export function nearestControl(form, name) {
  for (const steps = name.split("."); ; steps.pop()) {
    const control = form.querySelector(`[data-control="${CSS.escape(steps.join("."))}"]`);
    if (control) return control;
  }
}

// Returns a function that folds a new drawing of `root` as this one is folded.
// Ids count positions, so a tool or a step also has a key, by which it is found after it has moved.
export function keepFolds(root) {
  const folds = () => [...root.querySelectorAll("details[id]")];
  const before = new Map(folds().map(({ id, open, dataset }) => [id, { open, key: dataset.key }]));
  const idsBefore = new Map([...before].map(([id, { key }]) => [key, id]));
  return () => {
    const keysNow = new Set(folds().map((fold) => fold.dataset.key));
    const earlierIds = new Map();
    for (const fold of folds()) {
      const owner = fold.parentElement.closest("[data-key]");
      let id = owner ? fold.id.replace(owner.id, earlierIds.get(owner)) : fold.id;
      if (fold.dataset.key) {
        const isRenamed = before.has(id) && !keysNow.has(before.get(id).key);
        id = idsBefore.get(fold.dataset.key) ?? (isRenamed ? id : "new");
        earlierIds.set(fold, id);
      }
      // One that has just been added is there to be filled in.
      fold.open = before.get(id)?.open ?? (fold.open || id === "new");
    }
  };
}

export function listSections(fields) {
  const sections = fields.querySelectorAll(":scope > :is(section, .section), :scope > .tool > section");
  const links = [...sections].map((section) => {
    const textContent = section.dataset.title ?? section.querySelector(".section-name, h2").textContent;
    return Object.assign(document.createElement("a"), { href: `#${section.id}`, textContent });
  });
  byId("sections").replaceChildren(...links);
}
