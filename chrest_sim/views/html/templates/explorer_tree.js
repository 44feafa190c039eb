// The tree, of which only open branches are elements. It is one stop for Tab, and arrows move within it.

const AT_ONCE = 40;
const TREE_ITEM = { role: "treeitem", tabindex: -1 };
const branches = new Map();

function nodeButton(node, attributes = {}) {
  const slots = network.count(network.slots, node), below = network.below[node];
  const test = attributes.role ? `${network.words(network.test(node))} → ` : "";
  return element(
    "button", { class: "node", "data-node": node, onclick: () => visit(node), ...attributes },
    network.roots[node] ? `${network.roots[node]} root` : `${test}#${node} <${network.words(network.image(node))}>`,
    slots ? element("span", { class: "tag template" }, `template, ${counted(slots, "slot")}`) : "",
    below ? element("span", { class: "tag" }, `${whole(below)} below`) : "",
  );
}

// A list that makes its entries a few at a time.
function lazyList(nodes, entryOf, buttonAttributes = {}) {
  const list = element("ul"), waiting = [...nodes];
  const more = element("li", {}, element("button", { class: "more", ...buttonAttributes }));
  function show(some) {
    const entries = some.map(entryOf);
    list.append(...entries, more);
    more.firstChild.textContent = `${whole(waiting.length)} more`;
    if (!waiting.length) more.remove();
    return entries;
  }
  more.firstChild.onclick = () => show(waiting.splice(0, AT_ONCE))[0].querySelector(".node").focus();
  list.reveal = node => waiting.includes(node) && show(waiting.splice(waiting.indexOf(node), 1));
  show(waiting.splice(0, AT_ONCE));
  return list;
}

function branch(node) {
  const toggle = element("span", { class: "toggle", "aria-hidden": true });
  const button = nodeButton(node, { ...TREE_ITEM, "aria-level": network.depth[node] + 1 });
  const entry = element("li", {}, element("div", { class: "row" }, toggle, button));
  let list;
  function open(wanted) {
    if (!network.below[node]) return;
    if (wanted && !list) {
      const children = [...network.children(node)].sort((a, b) => network.below[b] - network.below[a]);
      list = entry.appendChild(lazyList(children, branch, TREE_ITEM));
    }
    if (list) list.hidden = !wanted;
    toggle.textContent = wanted ? "▾" : "▸";
    button.setAttribute("aria-expanded", wanted);
    return list;
  }
  toggle.onclick = () => {
    open(!isOpen(button));
    button.focus();
  };
  open(false);
  branches.set(node, { button, open });
  return entry;
}

const isOpen = button => button.getAttribute("aria-expanded") === "true";
const tabStop = () => byId("tree").querySelector('[tabindex="0"]');

function moveTabStop(button) {
  tabStop()?.setAttribute("tabindex", -1);
  button.tabIndex = 0;
}

function reveal(node) {
  const parent = network.parent[node];
  if (parent >= 0) reveal(parent).open(true).reveal(node);
  return branches.get(node);
}

function markInTree(node) {
  byId("tree").querySelector(".chosen")?.classList.remove("chosen");
  if (node === undefined) return;
  const { button } = reveal(node);
  button.classList.add("chosen");
  moveTabStop(button);
  button.scrollIntoView({ block: "nearest" });
}

function moveInTree(event) {
  const rows = [...byId("tree").querySelectorAll("button")].filter(row => row.offsetParent);
  const here = event.target, place = rows.indexOf(here), own = branches.get(Number(here.dataset.node));
  const parent = here.closest("ul").previousElementSibling.querySelector(".node");
  const move = {
    ArrowDown: () => rows[place + 1]?.focus(),
    ArrowUp: () => rows[place - 1]?.focus(),
    Home: () => rows[0].focus(),
    End: () => rows.at(-1).focus(),
    ArrowRight: () => isOpen(here) ? rows[place + 1].focus() : own?.open(true),
    ArrowLeft: () => isOpen(here) ? own.open(false) : parent?.focus(),
  }[event.key];
  // Alt with an arrow is the browser's Back and Forward.
  if (!move || event.altKey || event.metaKey) return;
  event.preventDefault();
  move();
}

function plantTree() {
  const tree = byId("tree");
  for (const root of Object.keys(network.roots).map(Number)) {
    tree.append(branch(root));
    branches.get(root).open(true);
  }
  moveTabStop(tree.querySelector("button"));
  tree.addEventListener("focusin", event => moveTabStop(event.target));
  tree.addEventListener("keydown", moveInTree);
}
