"use strict";
const byId = (id) => document.getElementById(id);
const { frames, nodes, link } = JSON.parse(byId("film").textContent);
const slider = byId("trial");
const svg = byId("network");
const FRAME_MS = 450;
let chosen = null;
let timer = null;

// A node's latest change by this frame; undefined before it was grown.
const stateOf = (id, frame) => nodes[id].changes.findLast((change) => change.frame <= frame);

function fill(list, rows) {
  const cell = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  list.replaceChildren(...rows.flatMap(([name, text]) => [cell("dt", name), cell("dd", text)]));
}

function showDetails(frame) {
  const node = nodes[chosen];
  const state = stateOf(chosen, frame);
  const name = state && nodes[state.name];
  byId("chosen").textContent = `Node ${node.title}`;
  const rows = state
    ? [
        ["Modality", node.modality],
        ["Test", node.test],
        ["Contents", node.contents],
        ["Image", state.image],
        [link, name ? name.contents || "(verbal root)" : "none"],
        [node.changes[0].frame ? "Grown in trial" : "There by trial", node.changes[0].trial],
        ["Last changed in", state.trial],
      ]
    : [["Grown in trial", `${node.changes[0].trial}, still to come`]];
  fill(byId("details"), rows);
}

function show() {
  const frame = slider.valueAsNumber;
  const path = frames[frame].path.map(String);
  for (const part of svg.querySelectorAll("[data-node]")) {
    const id = part.dataset.node;
    const state = stateOf(id, frame);
    const kind = part.classList;
    let present = state !== undefined;
    if (kind.contains("name")) present &&= String(state.name) === part.dataset.name;
    if (kind.contains("lit")) present &&= path.includes(id);
    kind.toggle("absent", !present);
    if (!present || !kind.contains("node")) continue;
    kind.toggle("visited", path.includes(id));
    kind.toggle("new", frame > 0 && nodes[id].changes[0].frame === frame);
    kind.toggle("changed", frame > 0 && state.frame === frame);
    kind.toggle("chosen", id === chosen);
    const text = part.querySelector("text");
    if (text) text.textContent = state.image + (nodes[id].hidden ? ` +${nodes[id].hidden}` : "");
  }
  byId("when").textContent = frames[frame].when;
  fill(byId("events"), frames[frame].rows);
  if (chosen !== null) showDetails(frame);
}

function step(by) {
  slider.valueAsNumber += by;
  show();
  if (slider.value === slider.max) pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (slider.value === slider.max) slider.value = 0;
  timer = setInterval(() => step(1), FRAME_MS);
  byId("play").textContent = "Pause";
  show();
}

slider.addEventListener("input", show);
byId("play").addEventListener("click", () => (timer === null ? play() : pause()));
byId("back").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));

// Panning and zooming move the view box.
const view = svg.viewBox.baseVal;
const whole = { width: view.width, height: view.height };
const LARGEST_FIT = 2;
const pointAt = (event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

function zoom(factor, about = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  const width = view.width / factor;
  if ((factor > 1 && width < 20) || (factor < 1 && width > 20 * whole.width)) return;
  view.x = about.x - (about.x - view.x) / factor;
  view.y = about.y - (about.y - view.y) / factor;
  view.width = width;
  view.height /= factor;
}

function fit() {
  Object.assign(view, { x: 0, y: 0, ...whole });
  zoom(Math.min(1, LARGEST_FIT / svg.getScreenCTM().a));
}

function choose(event) {
  const node = event.target.closest(".node");
  if (node) chosen = node.dataset.node;
  show();
}

let grabbed = null;
svg.addEventListener("pointerdown", (event) => (grabbed = pointAt(event)));
addEventListener("pointerup", () => (grabbed = null));
addEventListener("pointermove", (event) => {
  if (grabbed === null) return;
  const point = pointAt(event);
  view.x += grabbed.x - point.x;
  view.y += grabbed.y - point.y;
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 500), pointAt(event));
}, { passive: false });
svg.addEventListener("click", choose);
svg.addEventListener("keydown", (event) => event.key === "Enter" && choose(event));
byId("in").addEventListener("click", () => zoom(1.4));
byId("out").addEventListener("click", () => zoom(1 / 1.4));
byId("fit").addEventListener("click", fit);
fit();
show();
