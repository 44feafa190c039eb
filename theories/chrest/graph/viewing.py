"""Studying a position, and recalling one."""

from collections.abc import Iterable

import attrs

from chrest_sim.theories.chrest.graph.chunks import STUDY_FIXATIONS
from chrest_sim.theories.chrest.graph.eye import Eye, Rule
from chrest_sim.theories.chrest.graph.learning import learn
from chrest_sim.theories.chrest.graph.network import Node, Pattern

CHUNK_SIZES = ("largest_chunk", "mean_chunk")


def study(eye: Eye, fixations: int = STUDY_FIXATIONS) -> None:
    """Learn what is in view, with the pieces fixated on the way, wherever the eye pauses."""
    since = 0
    for number in range(1, fixations + 1):
        rule = eye.fixate()
        pauses = eye.square not in eye.position or eye.square in eye.path[:-1]
        if pauses or rule == "nearby piece" or number == fixations:
            learn(eye.memory, eye.items_on([*eye.field, *eye.path[since:]]))
            since = number


@attrs.frozen
class Held:
    """A node in short-term memory, as it was at some moment."""

    node: Node
    image: Pattern
    fillings: Pattern


@attrs.frozen
class Fixation:
    """One look, and what was in memory when it ended."""

    end_ms: float
    square: str
    rule: Rule
    held: tuple[Held, ...]
    hypothesis: Node
    kept: Pattern


class RecallProcess:
    """One trial of recall: it looks at a position for some time, and then rebuilds it."""

    def __init__(self, eye: Eye) -> None:
        self.eye, self.memory, self.settings = eye, eye.memory, eye.memory.settings
        self.memory.held, self.memory.noticed = [], {}
        self.time_ms = 0.0
        self.fixations: list[Fixation] = []
        self.kept_nodes: dict[Node, None] = {}
        self.kept_singly: set[str] = set()

    def look(self, time_ms: float) -> None:
        eye, memory, settings = self.eye, self.memory, self.settings
        self.time_ms, chunks, pieces = time_ms, 0, 0
        for number in range(1, int(time_ms / settings.fixation_ms) + 1):
            rule = eye.fixate(any_piece_first=settings.any_piece_first)
            view, end_ms = eye.items_on(eye.field), number * settings.fixation_ms
            if rule != "guided":
                memory.recognise(view)
            self._fill(memory.held[0] if settings.java else memory.hypothesis(), view)
            while not settings.java and (chunks + 1) * settings.keep_chunk_ms <= end_ms:
                self._keep_chunk()
                chunks += 1
            while not settings.java and (pieces + 1) * settings.keep_piece_ms <= end_ms:
                kept = self._kept()
                self.kept_singly.update([item for item in view if item not in kept][:1])
                pieces += 1
            kept_now = eye.board.pattern(self._kept())
            held = tuple(map(self._as_held, memory.held))
            fixation = Fixation(end_ms, eye.square, rule, held, memory.hypothesis(), kept_now)
            self.fixations.append(fixation)

    def _as_held(self, node: Node) -> Held:
        return Held(node, self.memory.network.items(node), self.memory.fillings(node))

    def _fill(self, node: Node, view: Pattern) -> None:
        image, slots = self.memory.network.items(node), self.memory.network.slots(node)
        noticed = self.memory.noticed.setdefault(node, set())
        noticed.update(item for item in view if item in image)
        if len(noticed.intersection(image)) >= self.settings.core_items:
            noticed.update(item for item in view if item[0] in slots or item[1:] in slots)

    def _kept(self) -> set[str]:
        return self.kept_singly.union(*map(self.memory.network.items, self.kept_nodes))

    def _keep_chunk(self) -> None:
        kept, held = self._kept(), map(self._as_held, self.memory.held)
        best = max(held, key=lambda each: len({*each.image, *each.fillings} - kept))
        self.kept_nodes[best.node] = None
        self.kept_singly.update(best.fillings)

    def placed(self) -> dict[str, tuple[str, Node | None]]:
        """Rebuild the position: each square's piece, and the node, if any, that it came from."""
        memory, network = self.memory, self.memory.network
        if self.settings.java:
            chunks = [(n, network.items(n) + memory.fillings(n)) for n in memory.held]
            return {item[1:]: (item[0], node) for node, items in chunks for item in items}
        richest_first = sorted(
            (*memory.held, *self.kept_nodes), key=lambda node: -network.information(node)
        )
        sources: list[tuple[Node | None, Iterable[str]]] = [
            *((node, memory.fillings(node)) for node in memory.held),
            (None, self.kept_singly),
            *((node, network.items(node)) for node in richest_first),
        ]
        placed: dict[str, tuple[str, Node | None]] = {}
        for node, items in sources:
            for item in items:
                placed.setdefault(item[1:], (item[0], node))
        return placed

    def rebuilt(self) -> dict[str, str]:
        return {square: piece for square, (piece, _) in self.placed().items()}

    def chunk_sizes(self) -> dict[str, float]:
        held = map(self._as_held, self.memory.held)
        sizes = [size for each in held if (size := len(each.image + each.fillings))] or [0]
        return dict(zip(CHUNK_SIZES, (max(sizes), sum(sizes) / len(sizes)), strict=True))
