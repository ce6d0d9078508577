// Connects each kind of control, known by its `data-` attribute, to what it does.
import { copy } from "./clipboard.js";
import { download, openCells, openExample, upload } from "./files.js";
import { reporting } from "./messages.js";
import { watchPoints } from "./points.js";
import { change, refresh, reveal, settle, visit, whileBusy } from "./screen.js";
import { post } from "./server.js";

const app = document.getElementById("app");
const cells = document.querySelector("textarea#cells");

function changeBy(control) {
  const { name, value, type, checked } = control;
  return change({ do: control.dataset.do, name, value, is_on: type !== "checkbox" || checked });
}

function fold(menu) {
  menu.open = false;
  menu.querySelector("summary").focus();
}

const CLICKS = {
  "button[data-do]": changeBy,
  "[data-visit]": link => visit(link.href),
  "[data-go]": button => reveal(button.dataset.go),
  "[data-download]": button => download(button.dataset.download),
  "[data-copy]": button => copy(document.getElementById(button.dataset.copy), button),
  "[data-example]": button => openExample(button.dataset.example),
  "[data-post]": button => whileBusy(() => post(button.dataset.post).then(refresh)),
  "#use-cells": () => openCells(cells.value),
};

app.addEventListener("click", event => {
  for (const menu of app.querySelectorAll(".menu[open], .picker[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
    else if (event.target.matches("button.name")) fold(menu);
  }
  for (const [selector, act] of Object.entries(CLICKS)) {
    const control = event.target.closest(selector);
    const opensATab = control?.href && (event.ctrlKey || event.metaKey || event.shiftKey);
    if (control && !opensATab) {
      event.preventDefault();
      return reporting(control, () => act(control));
    }
  }
});

app.addEventListener("change", ({ target }) => {
  if (target.dataset.do) reporting(target, () => changeBy(target));
  if (target.dataset.file && target.files.length) {
    const [file] = target.files;
    target.value = ""; // so that the same file can be chosen again
    reporting(target, () => upload(target.dataset.file, file, target.form));
  }
});

app.addEventListener("submit", event => {
  event.preventDefault();
  const form = event.target;
  const fields = Object.fromEntries(new FormData(form));
  reporting(form.querySelector("button"), () => change({ do: "ask", name: form.dataset.name, fields }));
});

app.addEventListener("input", ({ target }) => {
  if (!target.dataset.filter) return;
  const plain = text => text.toLowerCase().replace(/[^a-z0-9]/g, "");
  for (const item of document.getElementById(target.dataset.filter).children) {
    item.style.display = plain(item.dataset.words).includes(plain(target.value)) ? "" : "none";
  }
});

document.addEventListener("keydown", event => {
  const { target, key, shiftKey } = event;
  if (key === "Enter" && !shiftKey && target.matches("[data-enter]")) {
    event.preventDefault();
    reporting(target, () => changeBy(target));
  } else if (key === "Escape" && target.closest(".menu, .picker")) {
    fold(target.closest(".menu, .picker"));
  } else if (key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey)) {
    const isTyping = target.matches("textarea, input:not([type=checkbox])");
    if (!isTyping) document.getElementById(shiftKey ? "redo" : "undo")?.click();
  }
});

if (cells) {
  document.addEventListener("paste", event => {
    const text = event.clipboardData.getData("text/plain");
    if (cells.value || !text.trim().includes("\n")) return;
    event.preventDefault();
    cells.value = text;
    reporting(cells, () => openCells(text));
  });
}

document.addEventListener("dragover", event => event.preventDefault());
document.addEventListener("drop", event => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  reporting(document.getElementById("open"), () => upload("open", file));
});

// Another tab may have changed the project meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || reporting(null, refresh));
addEventListener("popstate", () => reporting(null, refresh));
addEventListener("pageshow", event => event.persisted && reporting(null, refresh));

watchPoints(app, row => reporting(null, () => change({ do: "toggle", name: "skip-row", value: row })));
settle();
