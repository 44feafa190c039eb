"""Memory for boards and strings: recognition, and the short-term memory that chunks enter."""

from typing import Any, Generic, NamedTuple, TypeVar

import attrs

from chrest_sim.core.experiment.boards import Board
from chrest_sim.theories.chrest.graph.network import END, Modality, Node, Pattern, Tree, matches

EXPERIENCED_NODES = 2_000
SALIENT_FIXATIONS = 4
STUDY_FIXATIONS = 20
NEARBY_TRIES = 3
LARGEST_STM = 20

T = TypeVar("T", bound=Tree)


class Settings(NamedTuple):
    """See :class:`~chrest_sim.Chrest`. ``java`` and ``any_piece_first`` stand for choices.

    Those with a default do not shape what practice teaches, but for ``stm_size`` in Java's rules.
    """

    java: bool
    similarity: int
    template_items: int
    slot_repeats: int
    field_of_view: int
    stm_size: int = 2
    learning_probability: float = 1.0
    discrimination_ms: float = 0.0
    familiarisation_ms: float = 0.0
    link_ms: float = 0.0
    fixation_ms: float = 0.0
    keep_chunk_ms: float = 0.0
    keep_piece_ms: float = 0.0
    core_items: int = 0
    most_chunks: int = 0
    most_single_items: int = 0
    any_piece_first: bool = False

    def for_practice(self) -> "Settings":
        """Return the same for all settings that grow the same network and templates."""
        blank = self._replace(**self._field_defaults)
        return blank._replace(stm_size=self.stm_size) if self.java else blank


def settings_of(model: Any) -> Settings:
    return Settings(
        java=model.variant == "java",
        any_piece_first=model.first_glances == "any-piece",
        **{name: getattr(model, name) for name in Settings._fields[1:-1]},
    )


@attrs.define
class ChunkMemory(Generic[T]):
    """Memory for the patterns of a ``board`` or, without one, for strings.

    ``held`` is short-term memory, from the front. ``noticed`` holds what each node has taken from
    the view: items of its image, and the fillings of its slots.
    """

    network: T
    settings: Settings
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
        network, java = self.network, self.settings.java
        node = network.path(pattern, self.root)[-1]
        if java or not learning:
            node = max([node, *network.similar(node)], key=network.information)
        self.enter(node, linking=java or learning)
        return node

    def enter(self, node: Node, *, linking: bool) -> None:
        held, network, java = self.held, self.network, self.settings.java
        if linking and self.board and held and held[0] != node:
            shared = set(network.remembered(held[0])) & set(network.remembered(node))
            if len(shared) >= self.settings.similarity:
                network.join(held[0], node)
        if java or node not in held:
            self.noticed.pop(node, None)
        self.held = held = [node, *(each for each in held if each != node)]
        if len(held) > self.settings.stm_size:
            protected = held[-1] == self.hypothesis()
            del held[-2 if protected else -1]
            if protected and java:
                held.insert(0, held.pop())

    def hypothesis(self) -> Node:
        """Return the node that short-term memory protects."""
        network, choice = self.network, self.held[0]
        if not self.settings.java:
            return max(self.held, key=network.information)
        for node in self.held if choice != self.root else ():
            richer = network.information(node) > network.information(choice)
            if richer and matches(network.contents(choice), network.contents(node)):
                choice = node
        return choice

    def replace_front(self, node: Node) -> None:
        if node not in self.held and not self.settings.java:
            self.noticed.pop(node, None)
        self.held = [node, *(each for each in self.held[1:] if each != node)]

    def fillings(self, node: Node) -> Pattern:
        extra = self.noticed.get(node, set()).difference(self.network.remembered(node))
        return self.board.pattern(extra) if self.board else ()
