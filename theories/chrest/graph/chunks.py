"""Memory for boards and strings: recognition, and the short-term memory that chunks enter."""

from typing import Generic, TypeVar

import attrs

from chrest_sim.core.experiment.boards import Board
from chrest_sim.theories.chrest.graph.network import END, Modality, Node, Pattern, Tree, matches
from chrest_sim.theories.chrest.graph.parameters import Parameters

T = TypeVar("T", bound=Tree)


@attrs.define
class ChunkMemory(Generic[T]):
    """Memory for the patterns of a ``board`` or, without one, for strings.

    ``held`` is short-term memory, from the front. ``noticed`` holds what each node has taken from
    the view: items of its image, and the fillings of its slots.
    """

    network: T
    model: Parameters
    board: Board | None
    held: list[Node] = attrs.field(factory=list)
    noticed: dict[Node, set[str]] = attrs.field(factory=dict)
    busy_until: float = 0.0

    @property
    def root(self) -> Modality:
        return "visual" if self.board else "verbal"

    def reach(self, pattern: Pattern, modality: Modality) -> Node:
        return self.recognise(pattern, learning=True)

    def as_contents(self, tests: Pattern) -> Pattern:
        items = tuple(item for item in tests if item != END)
        return self.board.pattern(items) if self.board else items

    def recognise(self, pattern: Pattern, *, learning: bool = False) -> Node:
        """Sort a pattern, take any richer node that is linked to the end, and let that enter."""
        network, java = self.network, self.model.java
        node = network.path(pattern, self.root)[-1]
        if java or not learning:
            node = max([node, *network.similar(node)], key=network.information)
        self.enter(node, linking=java or learning)
        return node

    def enter(self, node: Node, *, linking: bool) -> None:
        held, network, java = self.held, self.network, self.model.java
        if linking and self.board and held and held[0] != node:
            shared = set(network.remembered(held[0])) & set(network.remembered(node))
            if len(shared) >= self.model.similarity:
                network.join(held[0], node)
        if java or node not in held:
            self.noticed.pop(node, None)
        self.held = held = [node, *(each for each in held if each != node)]
        if len(held) > self.model.stm_size:
            protected = held[-1] == self.hypothesis()
            del held[-2 if protected else -1]
            if protected and java:
                held.insert(0, held.pop())

    def hypothesis(self) -> Node:
        """Return the node that short-term memory protects."""
        network, choice = self.network, self.held[0]
        if not self.model.java:
            return max(self.held, key=network.information)
        for node in self.held if choice != self.root else ():
            richer = network.information(node) > network.information(choice)
            if richer and matches(network.contents(choice), network.contents(node)):
                choice = node
        return choice

    def replace_front(self, node: Node) -> None:
        if node not in self.held and not self.model.java:
            self.noticed.pop(node, None)
        self.held = [node, *(each for each in self.held[1:] if each != node)]

    def fillings(self, node: Node) -> Pattern:
        extra = self.noticed.get(node, set()).difference(self.network.remembered(node))
        return self.board.pattern(extra) if self.board else ()
