const form = document.getElementById("calculator");
// Four digits, or as many as it takes to show a hundredth of the interval's width.
function shown(value) {
  const size = interval && !interval.relative ? Math.abs(value) / interval.width : 1 / (interval?.width ?? 1e-6);
  const digits = Math.min(15, Math.max(4, 3 + Math.ceil(Math.log10(size || 1))));
  return String(Number(value.toPrecision(Math.max(digits, Math.min(15, Math.abs(value).toFixed().length)))));
}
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
  if (value === null) return input.blanks ? "" : `${input.name} was never blank in training. `;
  if (input.labels) return value < 0 ? `Training had no other ${input.name}. ` : "";
  if (input.horizon && value > input.high) return `${input.name} is further ahead than the score reaches. `;
  return value < input.low || value > input.high ? `${input.name} is outside its training range. ` : "";
}

function around(y) {
  const ends = [-interval.width, interval.width].map(w => interval.relative ? y * Math.exp(w) : y + w);
  const low = Math.min(...ends), high = Math.max(...ends);
  const least = interval.least ?? -Infinity, most = interval.most ?? Infinity;
  return [high > least ? Math.max(low, least) : low, low < most ? Math.min(high, most) : high];
}

function countsAround(y) {
  const root = Math.sqrt(Math.max(y, 0));
  const low = Math.ceil(Math.max(root - interval.width, 0) ** 2), high = Math.floor((root + interval.width) ** 2);
  return [Math.min(low, Math.floor(y)), Math.max(high, Math.ceil(y))];
}

function update() {
  const fields = [...form.elements];
  const typed = fields.map(field => field.value.trim() === "" ? null : numberIn(field));
  const x = typed.map((value, place) => inputs[place].missing?.includes(value) ? null : value);
  const unreadable = fields.findIndex((field, place) => field.validity.badInput || !Number.isFinite(x[place] ?? 0));
  const y = unreadable < 0 ? predict(x) : NaN;
  const doubts = unreadable < 0 ? inputs.map((input, place) => doubt(input, x[place])).join("")
                                : `${inputs[unreadable].name} is not a ${inputs[unreadable].type === "text" ? "number. Write it without a mark between thousands" : "date"}.`;
  document.getElementById("prediction").dataset.value = y;
  say("prediction", Number.isNaN(y) ? "?" : shown(y));
  say("warning", doubts);
  say("interval", "");
  if (interval && !Number.isNaN(y)) {
    const [from, to] = interval.counts ? countsAround(y) : around(y).map(shown);
    say("interval", `(${Math.round(100 * interval.level)}% interval: ${from} to ${to})`);
  }
}
form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", event => event.preventDefault());
// Back restores the fields only after this script has run.
addEventListener("pageshow", () => setTimeout(update));
update();
