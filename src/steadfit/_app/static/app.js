const byId = id => document.getElementById(id);

// Every change goes to the server, which keeps it and says how the form reads.
function watchChoices(choices) {
  const { form, family } = choices.elements;
  let sent = Promise.resolve();

  async function send() {
    const body = new FormData(choices);
    body.delete("source");
    const found = await (await fetch(choices.dataset.check, { method: "POST", body })).json();
    byId("reading").textContent = found.form;
    byId("reading").classList.toggle("wrong", found.is_wrong);
    byId("offer").hidden = !found.offer;
    byId("offer").firstChild.textContent = found.offer;
    byId("offer").lastChild.onclick = () => { family.value = found.family; family.focus(); check(); };
  }
  // One at a time, so that an older state cannot arrive last.
  const check = () => { sent = sent.then(send, send); };

  function nameCurve() {
    const curve = byId("curve").value, column = byId("along").value;
    form.value = curve && `${curve}(${/^[A-Za-z_]\w*$/.test(column) ? column : `\`${column}\``})`;
  }
  byId("curve").addEventListener("input", nameCurve);
  byId("along").addEventListener("input", () => byId("curve").value && nameCurve());
  choices.addEventListener("input", check);
  check();
}

async function watchProgress(job) {
  const now = await (await fetch(job.dataset.progress)).json();
  if (now.is_done) return location.replace(location.href);
  if (byId("stage").textContent !== now.stage) byId("stage").textContent = now.stage;
  job.querySelector("progress").value = now.share;
  if (now.best) byId("best").textContent = now.best;
  setTimeout(watchProgress, 200, job);
}

if (byId("reading")) watchChoices(byId("choices"));
if (byId("job")) watchProgress(byId("job"));
