// Panning and zooming move the view box.
const byId = (id) => document.getElementById(id);
const svg = byId("network");
const view = svg.viewBox.baseVal;
const whole = { x: 0, y: 0, width: view.width, height: view.height };
// Scales are in pixels to a point of the drawing.
const LARGEST_FIT = 2;
const READABLE = 1.3;
const EDGE_PX = 16;
const ZOOM_STEP = 1.4;
const scale = () => svg.getScreenCTM().a;
const pointAt = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
// The scale that the reader chose. The view leaves it only to make room for what is revealed.
let chosenScale;

function pan(right, down) {
  const now = scale();
  view.x -= right / now;
  view.y -= down / now;
}

function magnify(factor, about = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  view.x = about.x - (about.x - view.x) / factor;
  view.y = about.y - (about.y - view.y) / factor;
  view.width /= factor;
  view.height /= factor;
}

function zoom(factor, about) {
  const width = view.width / factor;
  if ((factor > 1 && width < 20) || (factor < 1 && width > 20 * whole.width)) return;
  magnify(factor, about);
  chosenScale = scale();
}

function fit() {
  Object.assign(view, whole);
  zoom(Math.min(1, LARGEST_FIT / scale()));
}

function boxAround(parts) {
  const boxes = parts.map((part) => part.getBoundingClientRect());
  const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((box) => box[side])));
  return new DOMRect(left, top, right - left, bottom - top);
}

// Pans, and zooms out, by no more than it takes to show these parts of the picture.
function reveal(parts) {
  const all = svg.getBoundingClientRect();
  if (!parts.length || Math.min(all.width, all.height) <= 2 * EDGE_PX) return;
  const { width, height } = boxAround(parts);
  magnify(Math.min(chosenScale / scale(), (all.width - 2 * EDGE_PX) / width, (all.height - 2 * EDGE_PX) / height));
  const own = boxAround(parts);
  const shift = (start, end) =>
    Math.max(all[start] + EDGE_PX - own[start], Math.min(all[end] - EDGE_PX - own[end], 0));
  pan(shift("left", "right"), shift("top", "bottom"));
}

function makeReadable() {
  fit();
  zoom(Math.max(1, READABLE / scale()));
}

const fingers = new Map();
let travelled = 0;

function grip() {
  const [one, other = one] = fingers.values();
  const apart = Math.hypot(one.x - other.x, one.y - other.y);
  return { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2, apart };
}

svg.addEventListener("pointerdown", (event) => {
  if (fingers.size === 0) travelled = 0;
  fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
});
for (const end of ["pointerup", "pointercancel"]) {
  addEventListener(end, (event) => fingers.delete(event.pointerId));
}
addEventListener("pointermove", (event) => {
  if (!fingers.has(event.pointerId)) return;
  const before = grip();
  fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  const after = grip();
  travelled += Math.hypot(after.x - before.x, after.y - before.y);
  pan(after.x - before.x, after.y - before.y);
  if (before.apart && after.apart) zoom(after.apart / before.apart, pointAt(after.x, after.y));
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 500), pointAt(event.clientX, event.clientY));
}, { passive: false });
byId("in").addEventListener("click", () => zoom(ZOOM_STEP));
byId("out").addEventListener("click", () => zoom(1 / ZOOM_STEP));
byId("fit").addEventListener("click", fit);
addEventListener("beforeprint", () => {
  const { x, y, width, height } = view;
  Object.assign(view, whole);
  addEventListener("afterprint", () => Object.assign(view, { x, y, width, height }), { once: true });
});
