// Sends changes to the server, and shows the screen that it answers with.
import { reporting } from "./messages.js";
import { morph } from "./morph.js";
import { Ended, post, request } from "./server.js";

const app = document.getElementById("app");
const tab = crypto.randomUUID();
let changeCount = 0, unconfirmed = [], latestView = 0, waiting = 0, watched = null;

// While anything is awaited, what is on screen may be out of date, and looks so.
export async function whileBusy(work) {
  app.ariaBusy = ++waiting > 0;
  try {
    return await work();
  } finally {
    app.ariaBusy = --waiting > 0;
  }
}

// A change leaves at once, so that a reload cannot lose it. Any earlier ones that are still under
// way go with it, and the server makes each once, in order.
export function change(what) {
  const number = ++changeCount;
  unconfirmed.push({ ...what, number, fit: Number(app.dataset.fit) });
  latestView++;
  return whileBusy(async () => {
    const body = JSON.stringify({ tab, changes: unconfirmed });
    const sent = post(app.dataset.changesAt, body, { keepalive: body.length < 10_000 });
    const { address, error } = await sent.catch(error => ({ error }));
    if (error instanceof Ended) throw error;
    unconfirmed = unconfirmed.filter(each => each.number > number);
    if (address) history.pushState(null, "", address + location.search);
    if (!unconfirmed.length) await refresh();
    if (error) throw error;
  });
}

export function visit(address) {
  history.pushState(null, "", address);
  return refresh();
}

export function refresh() {
  const view = ++latestView;
  return whileBusy(async () => {
    const response = await request(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (view !== latestView) return;
    if (!response.ok) return location.reload();
    if (response.redirected) history.replaceState(null, "", response.url);
    const known = new Set(app.querySelectorAll("[data-reveal], .fault"));
    const wasAsking = app.querySelector("#panel-ask");
    morph(app, page.getElementById("app"), { keeping: ["aria-busy"] });
    document.title = page.title;
    settle();
    const fresh = [...app.querySelectorAll(wasAsking ? "[data-reveal], .fault" : ".fault")];
    fresh.find(each => !known.has(each))?.scrollIntoView({ block: "nearest" });
  });
}

// Opens what the server has newly marked to be open, and follows any running fit.
export function settle() {
  for (const details of app.querySelectorAll("details[data-open]")) {
    if (details.dataset.open && details.dataset.open !== details.openedFor) details.open = true;
    details.openedFor = details.dataset.open;
  }
  const job = document.getElementById("job");
  if (job && job !== watched) reporting(null, () => follow(watched = job));
}

async function follow(job) {
  while (job.isConnected) {
    const now = await (await request(job.dataset.progressAt)).json();
    if (now.is_done) {
      watched = null;
      return unconfirmed.length ? undefined : refresh();
    }
    const stage = job.querySelector("#stage");
    if (stage.textContent !== now.stage) stage.textContent = now.stage;
    job.querySelector("progress").value = now.share;
    job.querySelector("#best").textContent = now.best;
  }
}

// Unfolds the way to an option's control, and puts the focus there.
export async function reveal(id) {
  if (!document.getElementById(id)) await visit(app.dataset.here);
  const place = document.getElementById(id);
  for (let details = place?.closest("details"); details; details = details.parentElement.closest("details")) {
    details.open = true;
  }
  place?.scrollIntoView({ block: "center" });
  place?.querySelector("input, select, textarea, summary")?.focus();
}
