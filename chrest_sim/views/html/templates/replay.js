const { frames, nodes, link } = JSON.parse(byId("film").textContent);
const slider = byId("trial");
const FRAME_MS = 450;
const STRIDE_PX = 60;
const DRAG_PX = 6;
let chosen = null;
let timer = null;
let usesPointer = false;

// A node's latest change by this frame; undefined before it was grown.
const stateOf = (id, frame) => nodes[id].changes.findLast((change) => change.frame <= frame);

function fill(list, rows) {
  const cell = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  list.replaceChildren(...rows.flatMap(([name, text]) => [cell("dt", name), cell("dd", text)]));
}

function showDetails(frame) {
  if (chosen === null) {
    byId("chosen").textContent = "Choose a node for its details and links";
    return fill(byId("details"), []);
  }
  const node = nodes[chosen];
  const state = stateOf(chosen, frame);
  const end = state && nodes[state.name];
  const reached = end && `${end.title} ${end.contents && stateOf(state.name, frame).image}`;
  byId("chosen").textContent = `Node ${node.title}`;
  const rows = state
    ? [
        ["Modality", node.modality],
        ["Test", node.test],
        ["Contents", node.contents],
        ["Image", state.image],
        [link, reached || "none"],
        ...(state.weights ? [["Action links", state.weights]] : []),
        [node.changes[0].frame ? "Grown in trial" : "There by trial", node.changes[0].trial],
        ["Last changed in", state.trial],
      ]
    : [["Grown in trial", `${node.changes[0].trial}, still to come`]];
  fill(byId("details"), rows);
}

// Returns the nodes that are drawn.
function show() {
  const drawn = new Map();
  const frame = slider.valueAsNumber;
  const path = frames[frame].path.map(String);
  for (const part of svg.querySelectorAll("[data-node]")) {
    const id = part.dataset.node;
    const state = stateOf(id, frame);
    const kind = part.classList;
    let present = state !== undefined;
    if (kind.contains("name")) present &&= String(state.name) === part.dataset.end;
    if (kind.contains("action")) present &&= state.actions.map(String).includes(part.dataset.end);
    if (kind.contains("weights") && present) part.textContent = state.weights;
    if (kind.contains("lit")) present &&= path.includes(id);
    kind.toggle("absent", !present);
    if (part.dataset.end) kind.toggle("of-chosen", id === chosen || part.dataset.end === chosen);
    if (!present || !kind.contains("node")) continue;
    kind.toggle("visited", path.includes(id));
    kind.toggle("new", frame > 0 && nodes[id].changes[0].frame === frame);
    kind.toggle("changed", frame > 0 && state.frame === frame);
    kind.toggle("chosen", id === chosen);
    drawn.set(id, part);
    const text = part.querySelector("text");
    const hidden = nodes[id].hidden.filter((grown) => grown <= frame).length;
    if (text) text.textContent = `#${id} ${state.image}${hidden ? ` +${hidden}` : ""}`;
  }
  byId("when").textContent = frames[frame].when;
  fill(byId("events"), frames[frame].rows);
  byId("number").value = frames[frame].trial;
  svg.classList.toggle("has-chosen", drawn.has(chosen));
  showDetails(frame);
  return drawn;
}

// The view follows the new nodes, or else the changed ones, from the end of the sorted path.
function go(frame) {
  slider.valueAsNumber = frame;
  const drawn = show();
  const path = frames[slider.valueAsNumber].path.map((id) => drawn.get(String(id))).filter(Boolean);
  const marked = (kind) => [...drawn.values()].filter((node) => node.classList.contains(kind));
  reveal(path.slice(-1));
  reveal(marked("new").length ? marked("new") : marked("changed"));
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function jump(frame) {
  pause();
  go(frame);
}

function play() {
  pause();
  if (slider.value === slider.max) go(0);
  timer = setInterval(() => {
    go(slider.valueAsNumber + 1);
    if (slider.value === slider.max) pause();
  }, FRAME_MS / byId("speed").value);
  byId("play").textContent = "Pause";
}

function choose(node) {
  chosen = node?.dataset.node ?? null;
  show();
  if (node) byId("about").scrollIntoView({ block: "nearest" });
}

const toggle = () => (timer === null ? play() : pause());
const step = (by) => jump(slider.valueAsNumber + by);
const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  ArrowUp: () => pan(0, STRIDE_PX),
  ArrowDown: () => pan(0, -STRIDE_PX),
  Home: () => jump(0),
  End: () => jump(frames.length - 1),
  " ": toggle,
  "+": () => zoom(ZOOM_STEP),
  "=": () => zoom(ZOOM_STEP),
  "-": () => zoom(1 / ZOOM_STEP),
  Escape: () => choose(null),
  0: fit,
};
const SHIFTED = { ArrowLeft: () => pan(STRIDE_PX, 0), ArrowRight: () => pan(-STRIDE_PX, 0) };

// A control keeps the focus, and so Space, only for someone who works it by keyboard.
function releaseFocus(event) {
  if (usesPointer) event.target.blur();
}

addEventListener("pointerdown", () => (usesPointer = true));
addEventListener("keydown", (event) => {
  usesPointer = false;
  const isTaken = event.target.matches?.(event.key === " " ? "button, select" : "#number, select");
  const act = (event.shiftKey && SHIFTED[event.key]) || KEYS[event.key];
  if (!act || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
});
slider.addEventListener("input", () => jump(slider.valueAsNumber));
byId("number").addEventListener("change", (event) => {
  const typed = event.target.valueAsNumber;
  jump(Number.isNaN(typed) ? slider.valueAsNumber : typed - frames[0].trial);
});
byId("number").addEventListener("focus", pause);
byId("speed").addEventListener("change", () => timer === null || play());
byId("play").addEventListener("click", toggle);
byId("back").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("speed").addEventListener("change", releaseFocus);
for (const button of document.querySelectorAll("button")) button.addEventListener("click", releaseFocus);
svg.addEventListener("click", (event) => travelled < DRAG_PX && choose(event.target.closest(".node")));
svg.addEventListener("keydown", (event) => event.key === "Enter" && choose(event.target.closest(".node")));
// The document hears it, as Chromium gives an svg that listens for focus a stop of its own.
addEventListener("focusin", (event) => {
  if (fingers.size === 0 && event.target.matches?.(".node")) reveal([event.target]);
});
show();
makeReadable();
reveal([svg.querySelector(".node")]);
go(frames.length - 1);
