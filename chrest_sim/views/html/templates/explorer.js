// The panel beside the tree. The address says what it shows, so Back and Forward retrace one's steps.

const views = new Map();
let network, shown;

const paragraph = (words, attributes = {}) => words ? element("p", attributes, words) : "";

function listOf(title, nodes, attributes = {}) {
  const entry = node => element("li", {}, nodeButton(node));
  return nodes.length ? element("section", attributes, element("h2", {}, title), lazyList(nodes, entry)) : "";
}

function actionLinks(node) {
  const ends = network.actions(node), weights = network.weights(node);
  if (!ends.length) return "";
  const places = [...ends.keys()].sort((a, b) => weights[b] - weights[a]);
  const rounded = weight => Math.abs(weight) < 100 ? Number(weight.toPrecision(3)) : Math.round(weight);
  const tag = place => element("span", { class: "tag" }, `weight ${rounded(weights[place])}`);
  const entry = place => element("li", {}, nodeButton(ends[place]), tag(place));
  return element("section", {}, element("h2", {}, `Action links: ${whole(ends.length)}`), lazyList(places, entry));
}

function nodeView(node) {
  const parent = network.parent[node], linked = network.linked[node], similar = network.similar(node);
  const { pieces, squares } = network.slotsOf(node), isTemplate = network.count(network.slots, node) > 0;
  const facts = [
    [isTemplate ? "core (image)" : "image", network.words(network.image(node))],
    ["piece slots", pieces.join(" ")],
    ["square slots", squares.join(" ")],
    ["contents", network.words(network.contents(node))],
    ["test", network.words(network.test(node))],
    ["depth", String(network.depth[node])],
    ["nodes below", whole(network.below[node])],
  ].filter(([, words]) => words);
  const title = parent < 0 ? `The ${network.roots[node]} root` : `Node ${node}`;
  return [
    element("h2", {}, isTemplate ? `${title}, a template` : title),
    smallBoard(node),
    element("dl", {}, ...facts.flatMap(([name, words]) => [element("dt", {}, name), element("dd", {}, words)])),
    listOf("Parent", parent < 0 ? [] : [parent]),
    listOf(`Its ${network.link}`, linked < 0 ? [] : [linked]),
    actionLinks(node),
    listOf(`Semantic links: ${whole(similar.length)}`, similar),
  ];
}

function statisticsView() {
  if (!network.size) return [paragraph("Nothing has been learnt.")];
  const studied = network.board ? "positions studied" : "lines studied";
  return [
    network.growth.length ? curve("Growth", studied, "nodes", network.growth) : "",
    curve("Growth in depth", "nodes grown", "mean depth", meanDepths()),
    histogram("Depth", "tests from the root", node => network.depth[node]),
    histogram("Chunk size", "items in the image", node => network.chunkSize(node)),
  ];
}

function recognition(sorted) {
  const node = network.recognised(sorted), answer = listOf("Recognised as", [node], { class: "recognised" });
  if (node === sorted) return [answer];
  const why = "It was sorted to this node, and a semantic link was followed to the richer one above.";
  return [answer, listOf("By a semantic link from", [sorted], { class: "sorted" }), paragraph(why, { class: "quiet" })];
}

function searchView(text) {
  let items;
  try {
    items = patternIn(network, text);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [element("h2", {}, "This is not a position"), paragraph(error.message, { class: "refusal" })];
  }
  const numbers = items.map(item => network.numbers.get(item));
  const sorted = network.sortFromEachRoot(numbers), holding = network.holding(numbers);
  return [
    ...sorted.length ? sorted.flatMap(recognition) : [element("h2", {}, "Nothing is recognised")],
    paragraph(adviceOn(network, items), { class: "advice" }),
    listOf(`Chunks that hold it, richest first: ${whole(holding.length)}`, holding) || paragraph("No chunk holds all of it."),
  ];
}

function visit(address) {
  if (location.hash.slice(1) === String(address)) route();
  else location.hash = address;
}

function nodeNamed(text) {
  const node = /^#\d+$/.test(text) ? Number(text.slice(1)) : -1;
  return node in network.roots || (node > 0 && node <= network.last) ? node : undefined;
}

// "#12" names a node, unless the network has learnt to read it as a pattern.
function search(text) {
  const isNumber = /^#\d+$/.test(text) && !network.isItem(network.items === "letters" ? "#" : text);
  if (!text) visit("statistics");
  else visit(isNumber ? text.slice(1) : new URLSearchParams({ search: text }));
}

// Each view is kept as it was left, with its longer lists and the link that was followed from it.
function route() {
  const address = location.hash, node = nodeNamed(address), panel = byId("panel");
  const text = new URLSearchParams(address.slice(1)).get("search");
  const focused = panel.contains(document.activeElement) ? document.activeElement : null;
  if (shown) Object.assign(shown, { focused, scrollTop: panel.scrollTop });
  shown = views.get(address) ?? { parts: viewOf(address, node, text), scrollTop: 0 };
  views.set(address, shown);
  panel.replaceChildren(...shown.parts);
  panel.scrollTop = shown.scrollTop;
  if (text !== null) byId("pattern").value = text;
  markInTree(node);
  if (focused) (shown.focused ?? panel).focus({ preventScroll: true });
  else if (byId("tree").contains(document.activeElement)) tabStop().focus();
}

function viewOf(address, node, text) {
  if (text !== null) return searchView(text);
  if (node !== undefined) return nodeView(node);
  if (!/^#\d+$/.test(address)) return statisticsView();
  return [paragraph(`There is no node ${address.slice(1)}. The last is ${network.last}.`)];
}

function summary() {
  const counts = [counted(network.size, "node")], actions = network.actions.values.length;
  if (network.board) {
    let templates = 0;
    for (let node = 1; node <= network.size; node++) if (network.count(network.slots, node)) templates++;
    counts.push(counted(templates, "template"), counted(network.similar.values.length / 2, "semantic link"));
  }
  if (actions) counts.push(counted(actions, "action link"));
  return counts.join(", ");
}

async function start() {
  const about = JSON.parse(byId("about").textContent);
  network = new Network(about, await readColumns(about, byId("numbers").textContent));
  plantTree();
  byId("summary").textContent = summary();
  byId("pattern").placeholder = network.words(network.image(network.size).subarray(0, 3));
  byId("search").onsubmit = event => {
    event.preventDefault();
    search(wordsIn(byId("pattern").value).join(" "));
  };
  byId("overview").onclick = () => visit("statistics");
  byId("panel").onkeydown = event => {
    if (event.key === "Escape") tabStop().focus();
  };
  addEventListener("hashchange", route);
  route();
  document.body.dataset.ready = true;
}

start().catch(error => { byId("summary").textContent = `This browser cannot open the network: ${error}`; });
