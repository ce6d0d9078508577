// Copies code as plain text, and a table also as HTML, which a word processor pastes as a table.

export async function copy(element, button) {
  const flavours = { "text/plain": element.matches("pre") ? element.textContent : element.innerText };
  if (!element.matches("pre")) flavours["text/html"] = element.innerHTML;
  const blobs = Object.entries(flavours).map(([type, text]) => [type, new Blob([text], { type })]);
  await navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]);
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
}
