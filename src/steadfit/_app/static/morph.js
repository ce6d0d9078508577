// Makes an element like a newer copy of it, in place, so that focus, scrolling, open folds and
// half-typed text survive. An element with `data-own` belongs to the scripts, and is left alone.

export function morph(old, fresh, { keeping = [] } = {}) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-own")) return;
  // A question's fields are the user's until they ask it, and so is a box while they type in it.
  const isTyping = old === document.activeElement && old.matches("textarea, input:not([type=checkbox])");
  const follows = old.dataset.do && (!isTyping || old.defaultValue !== fresh.defaultValue);
  const { value, checked } = fresh;
  copyAttributes(old, fresh, [...keeping, "open", ...old.dataset.words ? ["style"] : []]);
  morphChildren(old, fresh);
  if (follows && old.matches("input, select, textarea")) {
    if (old.value !== value) old.value = value;
    if (old.type === "checkbox") old.checked = checked;
  }
}

function copyAttributes(old, fresh, kept) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !kept.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// Children are paired by id, or else by their turn.
function morphChildren(old, fresh) {
  const waiting = [...old.childNodes].filter(child => child.id !== "refusal");
  const freshIds = new Set([...fresh.children].map(child => child.id));
  let next = 0;
  for (const child of [...fresh.childNodes]) {
    while (waiting[next]?.id && !freshIds.has(waiting[next].id)) waiting[next++].remove();
    const place = child.id ? waiting.findIndex(each => each.id === child.id) : next;
    const partner = place >= next ? waiting[place] : undefined;
    if (partner?.nodeName === child.nodeName && (partner.id ?? "") === (child.id ?? "")) {
      while (next < place) waiting[next++].remove();
      morph(waiting[next++], child);
    } else {
      old.insertBefore(child, waiting[next] ?? null);
    }
  }
  while (next < waiting.length) waiting[next++].remove();
}
