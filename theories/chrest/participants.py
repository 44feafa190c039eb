"""How CHREST takes part in each kind of task."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import attrs
import networkx as nx
import numpy as np

from chrest_sim.core.draws import Draws, Moment
from chrest_sim.core.experiment.boards import Viewing
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.participant import Participant, Response, State, StateTable
from chrest_sim.core.names import counted
from chrest_sim.core.types import Json, as_tuple
from chrest_sim.theories.arithmetic import in_proportion
from chrest_sim.theories.chrest.graph.chunks import ChunkMemory, settings_of
from chrest_sim.theories.chrest.graph.description import (
    LatestTrial,
    describe,
    fixation_states,
    rebuilt_state,
    tree_of,
)
from chrest_sim.theories.chrest.graph.eye import Eye
from chrest_sim.theories.chrest.graph.learning import Act, split, study_string
from chrest_sim.theories.chrest.graph.memory import Memory, study_pair
from chrest_sim.theories.chrest.graph.network import (
    END,
    MODALITIES,
    Modality,
    Network,
    Node,
    Pattern,
    as_text,
    items_of,
)
from chrest_sim.theories.chrest.graph.viewing import RecallProcess

if TYPE_CHECKING:
    from chrest_sim.theories.chrest.compiled.grown import GrownNetwork
    from chrest_sim.theories.chrest.model import Chrest


def _own_order(count: int, weights: Sequence[float] | None, draws: Draws) -> list[int]:
    """Take each next attribute from those left, in proportion to its weight."""
    if not weights or min(weights) == max(weights):
        return draws.permutation(count, first=1)
    order = list(range(count))
    for place in range(count):
        left = np.array([weights[each] for each in order[place:]])
        other = place + in_proportion(left, draws.uniform(1 + place))
        order[place], order[other] = order[other], order[place]
    return order


class ChrestParticipant(Participant):
    """A person with CHREST's memories. Subclasses say what they do in each kind of task."""

    modality: ClassVar[Modality] = "visual"

    def __init__(self, model: "Chrest", design: Design, draws: Draws) -> None:
        self.model, self.design = model, design
        self.memory = Memory(
            discrimination_ms=model.discrimination_ms,
            familiarisation_ms=model.familiarisation_ms,
            link_ms=model.link_ms,
        )
        self.latest = LatestTrial()
        self.reading_order = list(range(len(design.attributes)))
        if draws.uniform() < model.order_variability:
            self.reading_order = _own_order(len(design.attributes), model.weights, draws)

    @property
    def graph(self) -> "nx.MultiDiGraph[Node]":
        """Long-term memory itself. Copy it before changing it."""
        return self.memory.network.graph

    def perceive(self, stimulus: Stimulus) -> Pattern:
        items = items_of(stimulus, self.design)
        if self.design.attributes:
            items = tuple(items[index] for index in self.reading_order)
        return (*items, END)

    @abstractmethod
    def answer(self, path: list[Node], time_ms: float) -> Response:
        """Respond to a stimulus that was sorted along this path."""

    @abstractmethod
    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        """Learn from the feedback to a stimulus."""

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        path = self.memory.sort(self.perceive(stimulus), self.modality)
        self.latest = LatestTrial(path)
        return self.answer(path, self.model.reaction_ms + self.model.sorting_ms * (len(path) - 1))

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        network, pattern = self.memory.network, self.perceive(stimulus)
        path, size = network.path(pattern, self.modality), len(network)
        acts = self.study(pattern, answer, now)
        grown: list[Node] = list(range(size + 1, len(network) + 1))
        self.latest = LatestTrial(path, grown, [each.node for each in acts if each.changed])
        changes = [act.words for act in acts if act.changed]
        return "; ".join(changes) or f"nothing: {acts[0].words}"

    def fork(self) -> Self:
        other, short_term = copy(self), dict(self.memory.short_term)
        network = self.memory.network.fork()
        other.memory = attrs.evolve(self.memory, network=network, short_term=short_term)
        return other

    def describe(self) -> State:
        return describe(self.memory, self.latest)

    def save(self) -> Json:
        return {
            "network": self.memory.network.save(),
            "short_term": {key: list(nodes) for key, nodes in self.memory.short_term.items()},
            "busy_until": self.memory.busy_until,
            "reading_order": list(self.reading_order),
            "latest": attrs.asdict(self.latest),
        }

    def restore(self, state: Json) -> None:
        self.memory.network = Network.load(state["network"])
        self.memory.short_term = {key: list(state["short_term"][key]) for key in MODALITIES}
        self.memory.busy_until = state["busy_until"]
        self.reading_order = list(state["reading_order"])
        self.latest = LatestTrial(**state["latest"])


class Categoriser(ChrestParticipant):
    def answer(self, path: list[Node], time_ms: float) -> Response:
        """Give the name of the node reached, or else of its nearest named ancestor."""
        label = next(filter(None, map(self._label, reversed(path))), None)
        return Response.naming(label, self.design, time_ms)

    def _label(self, node: Node) -> str:
        """A node's name; empty without a naming link, or with one to the verbal root."""
        name = self.memory.network.name(node)
        return "" if name is None else "".join(self.memory.network.contents(name))

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        chance = self.model.learning_probability
        willing = now.draws.uniform(0) < chance, now.draws.uniform(1) < chance
        return self.memory.learn_name(pattern, (str(answer), END), now.time_ms, willing=willing)


class Recogniser(ChrestParticipant):
    """Recalls what is seen, as far as the image goes, and learns it by one act a trial."""

    def answer(self, path: list[Node], time_ms: float) -> Response:
        return Response(items=self.memory.remembered(path[-1]), time_ms=time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        willing = now.draws.uniform() < self.model.learning_probability
        return [self.memory.learn(pattern, self.modality, now.time_ms, willing=willing)]


class PairLearner(ChrestParticipant):
    modality: ClassVar[Modality] = "verbal"

    def answer(self, path: list[Node], time_ms: float) -> Response:
        associate = self.memory.network.associate(path[-1])
        return Response(items=self.memory.remembered(associate), time_ms=time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        chance = self.model.learning_probability
        return study_pair(self.memory, pattern, (*answer, END), now, chance)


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
        self.latest: RecallProcess | None = None

    @cached_property
    def network(self) -> "GrownNetwork":
        from chrest_sim.theories.chrest.compiled.grown import GrownNetwork
        from chrest_sim.theories.chrest.compiled.growth import practised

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

    def _recall(self, showing: Showing) -> RecallProcess:
        board = self.viewing.board
        memory = ChunkMemory(self.network, self.settings, board)
        recall = RecallProcess(Eye(memory, board.position_of(showing.items), Draws(showing.key)))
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
        other = copy(self)
        other.network = self.network.fork()
        return other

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


class StringJudge(Participant):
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
        return f"{counted(grown, 'new node')}; it splits as {self._split() or 'nothing'}"

    def _split(self) -> str:
        return " | ".join(as_text(self.network.contents(node)) for node in self._chunks)

    def describe(self) -> State:
        grown: list[Node] = list(range(self._size + 1, len(self.network) + 1))
        tree = tree_of(self.network, LatestTrial(self._chunks, grown), ("verbal",))
        return StateTable("The latest string", ("", ""), [("chunks", self._split())]), tree

    def fork(self) -> Self:
        other = copy(self)
        other.memory = attrs.evolve(self.memory, network=self.network.fork())
        return other

    def save(self) -> Json:
        memory = {"held": list(self.memory.held), "busy_until": self.memory.busy_until}
        latest = {"chunks": list(self._chunks), "size": self._size}
        return {"network": self.network.save(), **memory, **latest}

    def restore(self, state: Json) -> None:
        self.memory.network, self.memory.held = Network.load(state["network"]), list(state["held"])
        self.memory.busy_until = state["busy_until"]
        self._chunks, self._size = list(state["chunks"]), state["size"]
