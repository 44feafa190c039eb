// The tree, of which only open branches are elements, and the panel beside it.

const AT_ONCE = 40;
const byId = id => document.getElementById(id);
const branches = new Map();
let network;

function nodeButton(node, withTest) {
  const tags = [], isRoot = network.parent[node] < 0;
  if (network.count(network.slots, node)) tags.push(element("span", { class: "tag template" }, "template"));
  if (network.below[node]) tags.push(element("span", { class: "tag" }, `${whole(network.below[node])} below`));
  const test = withTest ? `${network.words(network.test(node))} → ` : "";
  const words = isRoot ? `${network.roots[node]} root` : `${test}#${node} <${network.words(network.image(node))}>`;
  return element("button", { class: "node", "data-node": node, onclick: () => visit(node) }, words, ...tags);
}

// A list that makes its entries a few at a time.
function lazyList(nodes, entryOf) {
  const list = element("ul"), waiting = [...nodes];
  const more = element("li", {}, element("button", { class: "more", onclick: () => show(waiting.splice(0, AT_ONCE), true) }));
  function show(some, focus) {
    const entries = some.map(entryOf);
    list.append(...entries, more);
    more.firstChild.textContent = `${whole(waiting.length)} more`;
    if (!waiting.length) more.remove();
    if (focus) entries[0].querySelector(".node").focus();
  }
  list.reveal = node => waiting.includes(node) && show(waiting.splice(waiting.indexOf(node), 1));
  show(waiting.splice(0, AT_ONCE));
  return list;
}

function branch(node) {
  const toggle = element("button", { class: "toggle", "aria-label": "Open or close", "aria-expanded": false }, "▸");
  const button = nodeButton(node, true), entry = element("li", {}, element("div", { class: "row" }, toggle, button));
  let list;
  function open(wanted) {
    list ??= entry.appendChild(lazyList([...network.children(node)].sort((a, b) => network.below[b] - network.below[a]), branch));
    list.hidden = !wanted;
    toggle.textContent = wanted ? "▾" : "▸";
    toggle.setAttribute("aria-expanded", wanted);
    return list;
  }
  toggle.onclick = () => open(list?.hidden ?? true);
  if (!network.below[node]) toggle.style.visibility = "hidden";
  branches.set(node, { button, open });
  return entry;
}

function reveal(node) {
  const parent = network.parent[node];
  if (parent >= 0) reveal(parent).open(true).reveal(node);
  return branches.get(node);
}

function listOf(title, nodes) {
  const entry = node => element("li", {}, nodeButton(node, false));
  return nodes.length ? [element("h2", {}, title), lazyList(nodes, entry)] : [];
}

function actionLinks(node) {
  const ends = network.actions(node), weights = network.weights(node);
  const places = [...ends.keys()].sort((a, b) => weights[b] - weights[a]);
  const rounded = weight => Math.abs(weight) < 100 ? Number(weight.toPrecision(3)) : Math.round(weight);
  const tag = place => element("span", { class: "tag" }, `weight ${rounded(weights[place])}`);
  const entry = place => element("li", {}, nodeButton(ends[place], false), tag(place));
  return ends.length ? [element("h2", {}, `Action links: ${whole(ends.length)}`), lazyList(places, entry)] : [];
}

function fill(...parts) {
  byId("panel").replaceChildren(...parts);
  byId("panel").scrollTop = 0;
}

// The address names the node, so the browser's Back retraces the links that were followed.
function visit(node) {
  if (location.hash === `#${node}`) route();
  else location.hash = node;
}

function route() {
  const node = /^#\d+$/.test(location.hash) ? Number(location.hash.slice(1)) : -1;
  if (node in network.roots || (node > 0 && node <= network.last)) showNode(node);
  else showStatistics();
}

function showNode(node) {
  const { button } = reveal(node), parent = network.parent[node], linked = network.linked[node];
  document.querySelector(".chosen")?.classList.remove("chosen");
  button.classList.add("chosen");
  button.focus({ preventScroll: true });
  button.scrollIntoView({ block: "nearest" });
  const facts = ["image", "contents", "test", "slots"].map(part => [part, network.words(network[part](node))]);
  facts.push(["depth", String(network.depth[node])], ["nodes below", whole(network.below[node])]);
  const key = "Blue pieces were tested on the way here. A ringed square has a slot.";
  fill(
    element("h2", {}, parent < 0 ? `The ${network.roots[node]} root` : `Node ${node}`),
    ...network.board && parent >= 0 && node <= network.size ? [smallBoard(network, node), element("div", { class: "quiet" }, key)] : [],
    element("dl", {}, ...facts.filter(([, words]) => words).flatMap(([name, words]) => [element("dt", {}, name), element("dd", {}, words)])),
    ...listOf("Parent", parent < 0 ? [] : [parent]),
    ...listOf(`Its ${network.link}`, linked < 0 ? [] : [linked]),
    ...actionLinks(node),
    ...listOf(`Semantic links: ${whole(network.count(network.similar, node))}`, network.similar(node)),
  );
}

function showStatistics() {
  if (!network.size) return fill(element("p", {}, "Nothing has been learnt."));
  fill(
    network.growth.length ? curve("Growth", `${network.board ? "positions" : "lines"} studied`, "nodes", network.growth) : "",
    curve("Growth in depth", "nodes grown", "mean depth", meanDepths(network)),
    histogram("Depth", "tests from the root", network, node => network.depth[node]),
    histogram("Chunk size", "items in the image", network, node => network.chunkSize(node)),
  );
}

function search(text) {
  const [, number] = text.match(/^#(\d+)$/) ?? [], { items, unknown } = network.pattern(text);
  if (number > 0 && number <= network.last) return visit(Number(number));
  if (unknown !== undefined) return fill(element("p", {}, `The network has no ${number ? "node" : "item"} ${unknown}.`));
  if (!items.length) return showStatistics();
  const roots = Object.keys(network.roots).filter(root => network.roots[root] !== "action");
  const sorted = roots.map(root => network.sort(Number(root), items));
  const recognised = sorted.filter(node => network.parent[node] >= 0).map(node => network.recognised(node));
  const holding = network.holding(items);
  fill(
    ...listOf("Recognised as", recognised),
    ...listOf(`Chunks that hold it, richest first: ${whole(holding.length)}`, holding),
    holding.length ? "" : element("p", {}, "No chunk holds all of it."),
  );
}

async function start() {
  const about = JSON.parse(byId("about").textContent);
  network = new Network(about, await readColumns(about, byId("numbers").textContent));
  for (const root of Object.keys(network.roots).map(Number)) {
    byId("tree").append(branch(root));
    branches.get(root).open(true);
  }
  let templates = 0;
  for (let node = 1; node <= network.size; node++) templates += network.count(network.slots, node) > 0;
  const rest = `, ${whole(templates)} templates, ${whole(network.similar.values.length / 2)} semantic links`;
  const links = network.actions.values.length, actions = links ? `, ${whole(links)} action links` : "";
  byId("summary").textContent = `${whole(network.size)} nodes${network.board ? rest : ""}${actions}`;
  const example = network.words(network.image(network.size).subarray(0, 3));
  byId("pattern").placeholder = `A pattern${example && `, like ${example}`}, or #node`;
  byId("search").onsubmit = event => {
    event.preventDefault();
    search(byId("pattern").value.trim());
  };
  byId("overview").onclick = showStatistics;
  addEventListener("hashchange", route);
  route();
  document.body.dataset.ready = true;
}

start().catch(error => { byId("summary").textContent = `This browser cannot open the network: ${error}`; });
