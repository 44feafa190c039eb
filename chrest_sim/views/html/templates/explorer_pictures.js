// Elements, small boards and charts. Users' text only ever becomes text nodes.

const SVG_TAGS = ["svg", "g", "rect", "text", "polyline", "line"];
const GLYPHS = new Map([..."KQRBNPkqrbnp"].map((piece, n) => [piece, "♔♕♖♗♘♙♚♛♜♝♞♟"[n] + "\uFE0E"]));
const PLOT = { width: 280, height: 100, mostIntervals: 6 };
const CURVE_POINTS = 150;
const byId = id => document.getElementById(id);
const whole = number => number.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${count === 1 ? noun : noun + "s"}`;

function element(tag, attributes = {}, ...children) {
  const isSvg = SVG_TAGS.includes(tag);
  const made = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(child => child !== ""));
  return made;
}

const glyph = piece => (network.board.chess && GLYPHS.get(piece)) || piece;

// A slot for a piece belongs to no square, so those stand in a row below the board.
function smallBoard(node) {
  if (!network.board || node < 1 || node > network.size) return "";
  const slots = network.slotsOf(node), isTemplate = network.count(network.slots, node) > 0;
  const swatch = (kind, words) => element("div", {}, element("span", { class: `swatch ${kind}` }), words);
  const pieces = slots.pieces.map(piece => element("span", { class: "slot", title: piece }, glyph(piece)));
  const pieceKey = element("div", { class: "quiet" }, "Slots for these pieces, on any square:");
  return element(
    "figure", {}, squaresOf(node, slots.squares),
    pieces.length ? element("div", { class: "piece-slots" }, pieceKey, ...pieces) : "",
    element(
      "figcaption", { class: "quiet" },
      swatch("core", isTemplate ? "The core, which the template always holds" : "The image"),
      swatch("tested", "The part of it that was tested on the way here"),
      slots.squares.length ? swatch("slot", "A slot for any piece on that square") : "",
    ),
  );
}

function squaresOf(node, slots) {
  const { files, ranks } = network.board, image = network.names(network.image(node));
  const items = new Map(image.map(item => [[...item].slice(1).join(""), item]));
  const tested = network.names(network.contents(node)), cells = [];
  const label = words => element("div", { class: "label" }, words);
  for (let rank = ranks; rank > 0; rank--) {
    cells.push(label(String(rank)));
    for (let file = 0; file < files; file++) {
      const square = squareName(file, rank), item = items.get(square) ?? "", [piece = ""] = item;
      const cell = element("div", { class: "square", title: item || square }, glyph(piece));
      cell.classList.toggle("dark", (file + rank) % 2 === 1);
      cell.classList.toggle("core", item !== "");
      cell.classList.toggle("tested", tested.includes(item));
      cell.classList.toggle("slot", slots.includes(square));
      cells.push(cell);
    }
  }
  cells.push(label(""));
  for (let file = 0; file < files; file++) cells.push(label(squareName(file, "")));
  return element("div", { class: "board", role: "img", "aria-label": image.join(" "), style: `--files: ${files}` }, ...cells);
}

// Whole numbers from 0 to the most or just beyond, in steps of 1, 2 or 5 times a power of ten.
function ticksTo(most) {
  const least = Math.max(1, most / PLOT.mostIntervals), power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, n) => n * step);
}

// The table below a chart has every point that is drawn. Bars need half a unit of room at each end.
function chart(title, across, up, points, room, marksOf) {
  const [last] = points.at(-1), xTicks = ticksTo(last).filter(tick => tick <= last);
  const yTicks = ticksTo(Math.max(...points.map(([, value]) => value)));
  const x = value => PLOT.width * (value + room) / (last + 2 * room);
  const y = value => PLOT.height * (1 - value / yTicks.at(-1));
  const label = (left, top, anchor, words) => element("text", { x: left, y: top, "text-anchor": anchor }, words);
  const xTick = value => element(
    "g", { class: "x-tick" }, element("line", { x1: x(value), x2: x(value), y1: y(0), y2: y(0) + 4 }),
    label(x(value), y(0) + 15, "middle", whole(value)),
  );
  const yTick = value => element(
    "g", { class: "y-tick" }, element("line", { x2: PLOT.width, y1: y(value), y2: y(value) }),
    label(-5, y(value) + 3, "end", whole(value)),
  );
  const picture = element(
    "svg", { class: "chart", viewBox: "-58 -24 368 158", role: "img", "aria-label": title },
    ...xTicks.map(xTick), ...yTicks.map(yTick), ...marksOf(x, y),
    label(-56, -12, "start", up), label(PLOT.width / 2, y(0) + 29, "middle", across),
  );
  const row = (tag, cells) => element("tr", {}, ...cells.map(cell => element(tag, {}, cell)));
  const table = element("table", {}, row("th", [across, up]), ...points.map(point => row("td", point.map(whole))));
  const numbers = element("details", {}, element("summary", {}, "The numbers"), table);
  return element("section", {}, element("h2", {}, title), picture, numbers);
}

function histogram(title, across, valueOf) {
  const counts = new Map();
  let sum = 0;
  for (let node = 1; node <= network.size; node++) {
    const value = valueOf(node);
    counts.set(value, (counts.get(value) ?? 0) + 1);
    sum += value;
  }
  const points = [...counts].sort((a, b) => a[0] - b[0]);
  const bars = (x, y) => points.map(([value, count]) => element(
    "rect", { x: x(value - 0.45), width: x(0.9) - x(0), y: y(count), height: y(0) - y(count) },
  ));
  return chart(`${title}: mean ${(sum / network.size).toFixed(2)}`, across, "nodes", points, 0.5, bars);
}

function curve(title, across, up, points) {
  const line = (x, y) => [element("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") })];
  return chart(title, across, up, points, 0, line);
}

function meanDepths() {
  const points = [], every = Math.ceil(network.size / CURVE_POINTS);
  for (let node = 1, sum = 0; node <= network.size; node++) {
    sum += network.depth[node];
    if (node % every === 0 || node === network.size) points.push([node, sum / node]);
  }
  return points;
}
