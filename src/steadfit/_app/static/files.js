// Files on their way to the server, and from it.
import { refresh, whileBusy } from "./screen.js";
import { post, request } from "./server.js";

const app = document.getElementById("app");

function openProject(name, value) {
  const body = new FormData();
  body.set(name, value);
  return whileBusy(async () => location.assign((await post(app.dataset.openAt, body)).address));
}

export const openExample = name => openProject("example", name);
export const openCells = text => openProject("file", new File([text], "pasted.tsv"));

// `part` says what the file is for. A question's file goes with the fields of its form.
export async function upload(part, file, form) {
  if (part === "open") return openProject("file", file);
  const body = new FormData(form ?? undefined);
  body.set("as", part);
  body.set("file", file);
  await whileBusy(() => post(`${app.dataset.here}/files`, body).then(refresh));
}

export function download(address) {
  return whileBusy(async () => {
    // A refusal may mean that another tab has changed the fit.
    const response = await request(address).catch(error => refresh().then(() => { throw error; }));
    const disposition = response.headers.get("Content-Disposition");
    const encoded = disposition.match(/filename\*=UTF-8''([^;]+)/);
    const name = encoded ? decodeURIComponent(encoded[1]) : disposition.match(/filename="?([^"]+)/)[1];
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}
