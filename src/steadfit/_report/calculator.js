const form = document.getElementById("calculator");
// Four digits, or as many as it takes to show a hundredth of the interval's reach.
function shown(value, reach) {
  const size = reach > 0 ? Math.abs(value) / reach : 1e6;
  const digits = Math.min(15, Math.max(4, 3 + Math.ceil(Math.log10(size || 1))));
  return String(Number(value.toPrecision(Math.max(digits, Math.min(15, Math.abs(value).toFixed().length)))));
}
const byClass = chances => chances.map((chance, place) => `${classes[place]} ${chance.toFixed(3)}`).join(", ");
const say = (id, text) => { document.getElementById(id).textContent = text; };

// A comma is a decimal mark, unless it could also set thousands apart.
function typedNumber(text) {
  const plain = text.trim().replace("−", "-");
  const isNumber = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(plain) && !/^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain);
  return isNumber ? Number(plain.replace(",", ".")) : NaN;
}

// A date counts as its year with a fraction, whatever the browser's own zone.
function numberIn(field) {
  if (!field.type.startsWith("date")) return typedNumber(field.value);
  const when = field.valueAsNumber, year = new Date(when).getUTCFullYear();
  const [start, end] = [year, year + 1].map(each => new Date(0).setUTCFullYear(each));
  return year + (when - start) / (end - start);
}

function doubt(input, value) {
  if (value === null) {
    const narrow = interval && !(input.labels && input.blanks) ? `The interval does not allow for the blank in ${input.name}. ` : "";
    return (input.blanks ? "" : `${input.name} was never blank in training. `) + narrow;
  }
  if (input.labels) return value < 0 ? `Training had no other ${input.name}. ` : "";
  if (input.horizon && value > input.high) return `${input.name} is further ahead than the score reaches. `;
  return value < input.low || value > input.high ? `${input.name} is outside its training range. ` : "";
}

// Where a limit holds the prediction back, it may also take in the interval without that limit.
function around(x, y, free) {
  const centres = interval.spansLimits && Number.isFinite(free) ? [y, free] : [y];
  const ends = centres.map(centre => interval.ends(x, centre));
  return [Math.min(...ends.map(([low]) => low)), Math.max(...ends.map(([, high]) => high))];
}

function update() {
  const fields = [...form.elements];
  const typed = fields.map(field => field.value.trim() === "" ? null : numberIn(field));
  const x = typed.map((value, place) => inputs[place].missing?.includes(value) ? null : value);
  const unreadable = fields.findIndex((field, place) => field.validity.badInput || !Number.isFinite(x[place] ?? 0));
  // Of several classes, the prediction is the greatest chance.
  const outputs = [unreadable < 0 ? predict(x) : NaN].flat(), y = Math.max(...outputs);
  const free = Math.max(...[unlimited(x)].flat()), isHeld = Number.isFinite(free) && Math.abs(y - free) > 1e-5 * Math.abs(free);
  const held = isHeld ? "A limit holds the prediction back." : "";
  const doubts = unreadable < 0 ? inputs.map((input, place) => doubt(input, x[place])).join("") + held
                                : `${inputs[unreadable].name} is not a ${inputs[unreadable].type === "text" ? "number. Write it without a mark between thousands" : "date"}.`;
  document.getElementById("prediction").dataset.value = outputs;
  const [low, high] = interval && !Number.isNaN(y) ? around(x, y, free) : [];
  const reach = (high - low) / 2;
  say("prediction", Number.isNaN(y) ? "?" : outputs.length > 1 ? byClass(outputs) : shown(y, reach));
  say("warning", doubts);
  say("interval", low === undefined ? "" : `(${Math.round(100 * interval.level)}% interval: ${shown(low, reach)} to ${shown(high, reach)})`);
}

// Another size of formula may have other columns. Those in both keep what was typed.
function useSize(terms) {
  const typed = new Map(inputs.map((input, place) => [input.name, form.elements[place].value]));
  ({ inputs, predict, unlimited, interval } = formulas[terms]);
  form.replaceChildren(document.getElementById(`fields-${terms}`).content.cloneNode(true));
  inputs.forEach((input, place) => { if (typed.has(input.name)) form.elements[place].value = typed.get(input.name); });
  size.value = terms;
  update();
}
const size = document.getElementById("size");
size?.addEventListener("change", () => useSize(size.value));
document.addEventListener("toggle", ({ target }) => {
  if (target.open && target.dataset.terms && target.dataset.terms !== size.value) useSize(target.dataset.terms);
}, true);
form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", event => event.preventDefault());
// Back restores the fields only after this script has run.
addEventListener("pageshow", () => setTimeout(update));
update();
