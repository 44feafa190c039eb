"""How CHREST takes part in the recall of positions, and in judging strings."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Self

import attrs
import networkx as nx

from chrest_sim.core.draws import Draws, Moment
from chrest_sim.core.experiment.boards import Viewing
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.participant import Participant, Response, State, StateTable
from chrest_sim.core.types import Json, as_tuple
from chrest_sim.theories.chrest.description import LatestTrial, tree_of
from chrest_sim.theories.chrest.network import Network, Node
from chrest_sim.theories.chrest.patterns import Pattern, as_text
from chrest_sim.theories.chrest.perception.description import fixation_states, rebuilt_state
from chrest_sim.theories.chrest.perception.eye import Eye
from chrest_sim.theories.chrest.perception.settings import settings_of
from chrest_sim.theories.chrest.perception.short_term import ChunkMemory
from chrest_sim.theories.chrest.perception.strings import split, study_string
from chrest_sim.theories.chrest.perception.viewing import Recall

if TYPE_CHECKING:
    from chrest_sim.theories.chrest.model import Chrest
    from chrest_sim.theories.chrest.twin.grown import GrownNetwork


@attrs.frozen
class Showing:
    """All that decides a recall. ``links`` is how many the network had made before it."""

    items: Pattern = attrs.field(converter=as_tuple)
    time_ms: float
    key: int
    links: int


class Viewer(Participant):
    """Practice follows from its draws, so those are saved in place of the network."""

    def __init__(self, model: "Chrest", viewing: Viewing, draws: Draws) -> None:
        self.settings, self.viewing, self._draws = settings_of(model), viewing, draws
        self._showing: Showing | None = None
        self.latest: Recall | None = None

    @cached_property
    def network(self) -> "GrownNetwork":
        from chrest_sim.theories.chrest.twin.experts import practised
        from chrest_sim.theories.chrest.twin.grown import GrownNetwork

        tables, board = practised(self.viewing, self.settings, self._draws), self.viewing.board
        return GrownNetwork(tables, list(board.items), board)

    @property
    def graph(self) -> "nx.MultiDiGraph[Node]":
        return self.network.graph

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        items, links = tuple(map(str, stimulus.features)), len(self.network.joined)
        recall = self._recall(Showing(items, now.interval_ms, now.draws.key, links))
        recalled = self.viewing.board.items_of(recall.rebuilt())
        return Response(items=recalled, time_ms=0.0, quantities=recall.chunk_sizes())

    def _recall(self, showing: Showing) -> Recall:
        board = self.viewing.board
        memory = ChunkMemory(self.network, self.settings, board)
        recall = Recall(Eye(memory, board.position_of(showing.items), Draws(showing.key)))
        recall.look(showing.time_ms)
        self._showing, self.latest = showing, recall
        return recall

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        return "nothing: what was kept of a position is forgotten"

    def moments(self) -> Sequence[tuple[str, State]]:
        return fixation_states(self.latest) if self.latest else ()

    def describe(self) -> State:
        if self.latest:
            return rebuilt_state(self.latest)
        sizes = [("nodes", len(self.network)), ("templates", len(self.network.tables.slots) - 1)]
        return (StateTable("Long-term memory", ("", ""), sizes),)

    def fork(self) -> Self:
        twin = copy(self)
        twin.network = self.network.fork()
        return twin

    def save(self) -> Json:
        showing = self._showing and attrs.asdict(self._showing)
        links = [list(pair) for pair in self.network.joined]
        return {"practice": self._draws.key, "links": links, "showing": showing}

    def restore(self, state: Json) -> None:
        self._draws, self._showing, self.latest = Draws(state["practice"]), None, None
        vars(self).pop("network", None)
        if state["showing"]:
            showing = Showing(**state["showing"])
            self.network.joined = tuple(map(tuple, state["links"][: showing.links]))
            self._recall(showing)


class Judge(Participant):
    """Says that a string is familiar if it splits into few chunks, few of them single items."""

    def __init__(self, model: "Chrest", design: Design) -> None:
        self.model, self.design = model, design
        self.memory = ChunkMemory(Network(), settings_of(model), None)
        self._chunks: list[Node] = []
        self._size = 0

    @property
    def network(self) -> Network:
        return self.memory.network

    @property
    def graph(self) -> "nx.MultiDiGraph[Node]":
        return self.network.graph

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        self._chunks = split(self.network, tuple(map(str, stimulus.features)))
        self._size, model = len(self.network), self.model
        sizes = [len(self.network.contents(node)) for node in self._chunks]
        familiar = len(sizes) <= model.most_chunks and sizes.count(1) <= model.most_single_items
        return Response.naming(self.design.categories[not familiar], self.design, 0.0)

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        string, chance = tuple(map(str, stimulus.features)), self.model.learning_probability
        self._size = len(self.network)
        study_string(self.memory, string, lambda act: now.uniform(act) < chance)
        self._chunks = split(self.network, string)
        grown = len(self.network) - self._size
        return f"{grown} new node{'s' * (grown != 1)}; it splits as {self._split() or 'nothing'}"

    def _split(self) -> str:
        return " | ".join(as_text(self.network.contents(node)) for node in self._chunks)

    def describe(self) -> State:
        grown: list[Node] = list(range(self._size + 1, len(self.network) + 1))
        tree = tree_of(self.network, LatestTrial(self._chunks, grown), ("verbal",))
        return StateTable("The latest string", ("", ""), [("chunks", self._split())]), tree

    def fork(self) -> Self:
        twin = copy(self)
        twin.memory = attrs.evolve(self.memory, network=self.network.fork())
        return twin

    def save(self) -> Json:
        memory = {"held": list(self.memory.held), "busy_until": self.memory.busy_until}
        latest = {"chunks": list(self._chunks), "size": self._size}
        return {"network": self.network.save(), **memory, **latest}

    def restore(self, state: Json) -> None:
        self.memory.network, self.memory.held = Network.load(state["network"]), list(state["held"])
        self.memory.busy_until = state["busy_until"]
        self._chunks, self._size = list(state["chunks"]), state["size"]
