// Finds the plot's point under the pointer, or by the arrow keys, and names its row.

const REACH = 14; // pixels
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
let source = "", points = [], current = null;

// The server lists each as its row, and its shares of the figure's width and height.
function pointsOf(canvas) {
  if (canvas.dataset.points !== source) {
    source = canvas.dataset.points;
    points = JSON.parse(source).map(([row, left, top]) => ({ row, left, top }));
    points.sort((a, b) => a.left - b.left || a.top - b.top);
  }
  return points;
}

function nearest(canvas, { clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  let found = null, least = REACH;
  for (const point of pointsOf(canvas)) {
    const distance = Math.hypot(box.left + point.left * box.width - clientX, box.top + point.top * box.height - clientY);
    if (distance < least) [found, least] = [point, distance];
  }
  return found;
}

function mark(canvas, point) {
  current = point;
  const [ring, tip] = canvas.querySelectorAll("#ring, #tip");
  ring.hidden = tip.hidden = !point;
  if (!point) return;
  for (const { style } of [ring, tip]) Object.assign(style, { left: `${100 * point.left}%`, top: `${100 * point.top}%` });
  tip.style.translate = `${-100 * point.left}% -160%`; // so that it stays inside at either edge
  tip.textContent = `Row ${point.row}`;
}

export function watchPoints(app, leaveOut) {
  function on(type, listener) {
    app.addEventListener(type, event => {
      const canvas = event.target.closest("#canvas");
      if (canvas) event.target.closest("button") ? mark(canvas, null) : listener(canvas, event);
    });
  }
  function choose(canvas) {
    if (current && "editable" in canvas.dataset) leaveOut(current.row);
    mark(canvas, null);
  }
  on("pointermove", (canvas, event) => event.pointerType === "touch" || mark(canvas, nearest(canvas, event)));
  on("focusout", canvas => mark(canvas, null));
  on("click", (canvas, event) => {
    // A finger cannot hover, so its first tap only names the row.
    const point = nearest(canvas, event);
    if (point?.row === current?.row) choose(canvas);
    else mark(canvas, point);
  });
  on("keydown", (canvas, event) => {
    const all = pointsOf(canvas);
    if (event.key in STEPS) mark(canvas, all.at((Math.max(all.indexOf(current), -(STEPS[event.key] > 0)) + STEPS[event.key]) % all.length));
    else if (event.key === "Enter" || event.key === " ") choose(canvas);
    else return;
    event.preventDefault();
  });
}
