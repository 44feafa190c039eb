"""Studying a position, and recalling one."""

from collections.abc import Iterable

import attrs

from chrest_sim.core.experiment.boards import recall_scores
from chrest_sim.theories.chrest.graph.eye import Eye, Rule
from chrest_sim.theories.chrest.graph.learning import learn
from chrest_sim.theories.chrest.graph.network import Node, Pattern, Tree

STUDY_FIXATIONS = 20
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
class Fixation:
    """One look, and what was in memory when it ended. ``held`` has each node's fillings."""

    end_ms: float
    square: str
    rule: Rule
    held: dict[Node, Pattern]
    hypothesis: Node
    kept: Pattern


class Recalled:
    """A position that was ``shown`` for some time, and then ``recalled``. Those two are in FEN.

    ``placed`` has each rebuilt square's piece, and the node, if any, that it came from.
    """

    def __init__(self, eye: Eye, time_ms: float) -> None:
        self.eye, self.memory, self.model = eye, eye.memory, eye.memory.model
        self.network: Tree = self.memory.network
        self.memory.held, self.memory.noticed = [], {}
        self.time_ms = time_ms
        self.fixations: list[Fixation] = []
        self._kept_nodes: dict[Node, None] = {}
        self._kept_singly: set[str] = set()
        self._look()
        self.placed = self._rebuild()
        self.position = {square: piece for square, (piece, _) in self.placed.items()}
        self.shown, self.recalled = eye.board.fen(eye.position), eye.board.fen(self.position)
        self.scan_path = eye.path[1:]
        sizes = [len(chunk) for chunk in map(self._chunk, self.memory.held) if chunk] or [0]
        self.scores = recall_scores(*map(eye.board.items_of, (eye.position, self.position)))
        self.scores.update(zip(CHUNK_SIZES, (max(sizes), sum(sizes) / len(sizes)), strict=True))

    def __repr__(self) -> str:
        return f"Recalled({self.recalled!r}, {self.scores['recall']:.0f}% right)"

    def _look(self) -> None:
        eye, memory, model = self.eye, self.memory, self.model
        chunks = pieces = 0
        for number in range(1, int(self.time_ms / model.fixation_ms) + 1):
            rule = eye.fixate(any_piece_first=model.any_piece_first)
            view, end_ms = eye.items_on(eye.field), number * model.fixation_ms
            if rule != "guided":
                memory.recognise(view)
            self._fill(memory.held[0] if model.java else memory.hypothesis(), view)
            while not model.java and (chunks + 1) * model.keep_chunk_ms <= end_ms:
                self._keep_chunk()
                chunks += 1
            while not model.java and (pieces + 1) * model.keep_piece_ms <= end_ms:
                kept = self._kept()
                self._kept_singly.update([item for item in view if item not in kept][:1])
                pieces += 1
            held = {node: memory.fillings(node) for node in memory.held}
            state = held, memory.hypothesis(), eye.board.pattern(self._kept())
            self.fixations.append(Fixation(end_ms, eye.square, rule, *state))

    def _chunk(self, node: Node) -> Pattern:
        return self.network.remembered(node) + self.memory.fillings(node)

    def _fill(self, node: Node, view: Pattern) -> None:
        image, slots = self.network.remembered(node), self.network.slots(node)
        noticed = self.memory.noticed.setdefault(node, set())
        noticed.update(item for item in view if item in image)
        if len(noticed.intersection(image)) >= self.model.core_items:
            noticed.update(item for item in view if item[0] in slots or item[1:] in slots)

    def _kept(self) -> set[str]:
        return self._kept_singly.union(*map(self.network.remembered, self._kept_nodes))

    def _keep_chunk(self) -> None:
        kept = self._kept()
        best = max(self.memory.held, key=lambda node: len(set(self._chunk(node)) - kept))
        self._kept_nodes[best] = None
        self._kept_singly.update(self.memory.fillings(best))

    def _rebuild(self) -> dict[str, tuple[str, Node | None]]:
        memory, network = self.memory, self.network
        if self.model.java:
            return {item[1:]: (item[0], node) for node in memory.held for item in self._chunk(node)}
        richest_first = sorted(
            (*memory.held, *self._kept_nodes), key=lambda node: -network.information(node)
        )
        sources: list[tuple[Node | None, Iterable[str]]] = [
            *((node, memory.fillings(node)) for node in memory.held),
            (None, self._kept_singly),
            *((node, network.remembered(node)) for node in richest_first),
        ]
        placed: dict[str, tuple[str, Node | None]] = {}
        for node, items in sources:
            for item in items:
                placed.setdefault(item[1:], (item[0], node))
        return placed
