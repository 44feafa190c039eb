// Reads a pattern as LearntNetwork.pattern does, and refuses in its words. A test holds them equal.

const SPACE = /[\p{White_Space}\x1c-\x1f]+/u;
const LATER_FIELDS = /^[wb]( (-|[KQkqA-Ha-h]+) (-|[a-h][36])( .*)?)?$/;
const wordsIn = text => text.split(SPACE).filter(Boolean);
const quoted = text => `'${text}'`.slice(0, 60);
const squareName = (file, rank) => String.fromCharCode(97 + file) + rank;

class Refusal extends Error {}

// Returns the names of the items, in the order in which they are sorted.
function patternIn(network, text) {
  if (!network.board) return stringIn(network, text);
  const words = wordsIn(text.replaceAll(",", " "));
  const isOneRank = network.board.ranks === 1 && words.length > 0 && !network.isItem(words[0]);
  const items = text.includes("/") || isOneRank ? fenItems(network.board, text) : listedItems(network, words);
  return items.sort((a, b) => network.numbers.get(a) - network.numbers.get(b));
}

function stringIn(network, text) {
  const words = wordsIn(text.normalize());
  const items = network.items === "words" ? words : [...words.join("")];
  // The end marker is added in sorting, so one that was copied from the page is not needed.
  if (network.marksEnds && items.at(-1) === "$" && !network.isItem("$")) items.pop();
  return items;
}

function listedItems(network, words) {
  const bySquare = new Map();
  for (const item of words) {
    if (!network.isItem(item)) throw new Refusal(`${quoted(item)} is no piece on a square. ${network.board.notation}`);
    const square = [...item].slice(1).join("");
    if ((bySquare.get(square) ?? item) !== item) throw new Refusal(`There are two pieces on ${square}. Leave one out.`);
    bySquare.set(square, item);
  }
  return [...bySquare.values()];
}

function fenItems({ files, ranks, pieces, chess }, text) {
  const [first, ...later] = wordsIn(text);
  const rows = first.split("/").map(row => [...row.replace(/[1-9][0-9]?/g, gap => ".".repeat(gap))]);
  if (rows.length !== ranks) throw new Refusal(`It has ${rows.length} ranks. Give it ${ranks}.`);
  const odd = rows.findIndex(row => row.length !== files);
  if (odd >= 0) throw new Refusal(`Its rank ${ranks - odd} has ${rows[odd].length} squares. Give it ${files}.`);
  const strange = rows.flat().find(piece => piece !== "." && !pieces.includes(piece));
  if (strange) throw new Refusal(`${quoted(strange)} is no piece. Use one of ${pieces}.`);
  const squares = rows.flatMap((row, down) => row.map((piece, file) => piece + squareName(file, ranks - down)));
  const items = squares.filter(item => item[0] !== ".");
  if (chess && later.length) requireLegal(items, later.join(" "));
  return items;
}

function requireLegal(items, laterFields) {
  if (!LATER_FIELDS.test(laterFields)) {
    throw new Refusal("After the pieces, FEN has fields like 'w KQkq - 0 1', or nothing.");
  }
  const count = kind => items.filter(item => kind.test(item)).length;
  if (count(/^K/) !== 1 || count(/^k/) !== 1 || count(/^[Pp].[18]/)) {
    throw new Refusal(
      "A legal position has one king a side, and no pawn on an end rank. If it is meant so, give only the first field.",
    );
  }
}

// Names the first item that is in no chunk, and any known ones that differ only in case or punctuation.
function adviceOn(network, items) {
  const unknown = items.find(item => !network.isItem(item));
  if (unknown === undefined) return "";
  const plain = item => item.toLowerCase().replace(/\p{P}/gu, "");
  const alike = network.vocabulary.filter(item => plain(item) && plain(item) === plain(unknown));
  const hint = alike.length ? ` Did you mean ${alike.slice(0, 3).map(quoted).join(" or ")}?` : "";
  return `The network has not learnt ${quoted(unknown)}, so sorting goes no further than that.${hint}`;
}
