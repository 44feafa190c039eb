// The network as columns of numbers.

async function readColumns(about, text) {
  const raw = atob(text), bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  const unzipped = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  const planes = new Uint8Array(await new Response(unzipped).arrayBuffer());
  const n = planes.length / 4, numbers = new Int32Array(n), columns = {};
  for (let i = 0; i < n; i++) {
    numbers[i] = planes[i] | planes[n + i] << 8 | planes[2 * n + i] << 16 | planes[3 * n + i] << 24;
  }
  let start = 0;
  for (const [name, length] of about.lengths) columns[name] = numbers.subarray(start, start += length);
  return columns;
}

function runs(values, sizes) {
  const starts = new Int32Array(sizes.length + 1);
  for (let i = 0; i < sizes.length; i++) starts[i + 1] = starts[i] + sizes[i];
  return Object.assign(node => values.subarray(starts[node], starts[node + 1]), { values, starts });
}

class Network {
  constructor(about, columns) {
    Object.assign(this, about, { parent: columns.parent, linked: columns.link });
    for (const part of ["test", "contents", "image", "slots", "similar", "actions"]) {
      this[part] = runs(columns[part], columns[part + "Sizes"]);
    }
    this.weights = runs(new Float32Array(columns.weights.slice().buffer), columns.actionsSizes);
    const all = this.parent.length, counts = new Int32Array(all);
    // The nodes of moves come last, and are not counted in the size.
    this.last = all - 2;
    this.depth = new Int32Array(all);
    this.below = new Int32Array(all);
    for (let node = 1; node <= this.last; node++) {
      this.depth[node] = this.depth[this.parent[node]] + 1;
      counts[this.parent[node]]++;
    }
    this.children = runs(new Int32Array(this.last), counts);
    for (let node = this.last; node > 0; node--) {
      const parent = this.parent[node];
      this.below[parent] += this.below[node] + 1;
      this.children.values[this.children.starts[parent] + --counts[parent]] = node;
    }
    this.numbers = new Map(this.vocabulary.map((item, number) => [item, number]));
    this.end = this.numbers.get("");
  }

  count(part, node) { return part.starts[node + 1] - part.starts[node]; }
  names(items) { return Array.from(items, item => this.vocabulary[item] || "$"); }
  words(items) { return this.names(items).join(" "); }

  chunkSize(node) {
    const size = this.count(this.image, node);
    return size - (size > 0 && this.image.values[this.image.starts[node + 1] - 1] === this.end);
  }

  information(node) { return this.chunkSize(node) + this.count(this.slots, node); }

  // A board's vocabulary goes on after its items, with the pieces and squares that have slots.
  isItem(name) { return this.numbers.get(name) < (this.board?.items ?? Infinity); }

  slotsOf(node) {
    const slots = this.names(this.slots(node)), isPiece = slot => [...slot].length === 1;
    return { pieces: slots.filter(isPiece), squares: slots.filter(slot => !isPiece(slot)) };
  }

  // Returns the nodes that are reached. An unknown item is undefined, and so passes no test.
  sortFromEachRoot(items) {
    const roots = Object.keys(this.roots).map(Number).filter(root => this.roots[root] !== "action");
    const pattern = this.marksEnds ? [...items, this.end] : items;
    return roots.map(root => this.sort(root, pattern)).filter(node => !roots.includes(node));
  }

  sort(root, items) {
    let node = root, done = 0;
    for (;;) {
      const passes = child => this.test(child).every((item, place) => item === items[done + place]);
      const child = this.children(node).findLast(passes);
      if (child === undefined) return node;
      node = child;
      done += this.count(this.test, child);
    }
  }

  recognised(node) {
    return this.similar(node).reduce((a, b) => this.information(b) > this.information(a) ? b : a, node);
  }

  // On a board the items may stand anywhere in the image, and in a string they must be in a row.
  holding(items) {
    const found = [], { values, starts } = this.image;
    for (let node = 1; node <= this.size; node++) {
      let holds = false;
      for (let from = starts[node]; !holds && from + items.length <= starts[node + 1]; from++) {
        if (values[from] !== items[0]) continue;
        const rest = values.subarray(from, starts[node + 1]);
        holds = items.every((item, place) => this.board ? rest.includes(item) : rest[place] === item);
      }
      if (holds) found.push(node);
    }
    return found.sort((a, b) => this.information(b) - this.information(a));
  }
}
