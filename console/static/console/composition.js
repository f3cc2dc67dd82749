// Text that an input method is still composing, such as pinyin, is not yet what the person means.
// Scripts and htmx therefore hear of a word only once it is whole.

let field = null;
const heldRequests = new Map();

addEventListener("compositionstart", ({ target }) => (field = target), true);
addEventListener("input", (event) => event.isComposing && event.stopImmediatePropagation(), true);

function release() {
  const ended = field;
  field = null;
  ended?.dispatchEvent(new Event("input", { bubbles: true }));
  for (const [element, send] of heldRequests) if (element.isConnected) send();
  heldRequests.clear();
}
addEventListener("compositionend", release);
addEventListener("focusout", release);

// These keys then pick or drop a word. Safari has ended the composition by now, and tells only by the key code.
function keepKeyFromPage(event) {
  if (!event.isComposing && event.keyCode !== 229) return;
  event.stopImmediatePropagation();
  if (["Enter", "Escape"].includes(event.key)) event.preventDefault();
}
addEventListener("keydown", keepKeyFromPage, true);

// A request that an earlier key or a timer set off would carry the half word, or draw its field again.
addEventListener("htmx:confirm", (event) => {
  if (!field?.isConnected) return;
  event.preventDefault();
  heldRequests.set(event.detail.elt, () => event.detail.issueRequest());
});
