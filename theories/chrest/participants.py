"""How CHREST takes part in each kind of task."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import networkx as nx
import numpy as np

from chrest_sim.core.draws import Draws, Moment
from chrest_sim.core.experiment.boards import Viewing
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.participant import Participant, Response, State, StateTable, shares
from chrest_sim.core.names import counted
from chrest_sim.core.types import Json
from chrest_sim.theories.arithmetic import in_proportion, softmax_among
from chrest_sim.theories.chrest.graph import description
from chrest_sim.theories.chrest.graph.chunks import ChunkMemory
from chrest_sim.theories.chrest.graph.description import LatestTrial
from chrest_sim.theories.chrest.graph.eye import Eye
from chrest_sim.theories.chrest.graph.learning import Act, split, study_string
from chrest_sim.theories.chrest.graph.memory import Memory
from chrest_sim.theories.chrest.graph.network import (
    END,
    MODALITIES,
    Modality,
    Network,
    Node,
    Pattern,
    Tree,
    as_text,
    items_of,
)
from chrest_sim.theories.chrest.graph.parameters import Parameters
from chrest_sim.theories.chrest.graph.viewing import Recalled

if TYPE_CHECKING:
    from chrest_sim.theories.chrest.compiled.grown import GrownNetwork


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


class NetworkOwner(Participant):
    """A person with CHREST's memories. ``roots`` are those of stimuli, and then of any labels."""

    roots: ClassVar[tuple[Modality, ...]] = ("visual",)
    memory: Any

    @property
    def network(self) -> Tree:
        network: Tree = self.memory.network
        return network

    @property
    def graph(self) -> "nx.MultiDiGraph[Node]":
        """Long-term memory itself. Copy it before changing it."""
        return self.network.graph

    def fork(self) -> Self:
        other = copy(self)
        other.memory = attrs.evolve(self.memory, network=self.memory.network.fork())
        return other


class ChrestParticipant(NetworkOwner):
    """One who learns on the clock of the trials. Subclasses say what they do in each task."""

    memory: Memory

    def __init__(self, model: Parameters, design: Design, draws: Draws) -> None:
        self.model, self.design = model, design
        self.memory = Memory(model)
        self.latest = LatestTrial()
        self.reading_order = list(range(len(design.attributes)))
        if draws.uniform() < model.order_variability:
            self.reading_order = _own_order(len(design.attributes), model.weights, draws)

    def perceive(self, stimulus: Stimulus) -> Pattern:
        items = items_of(stimulus, self.design)
        if self.design.attributes:
            items = tuple(items[index] for index in self.reading_order)
        return (*items, END)

    @abstractmethod
    def answer(self, stimulus: Stimulus, path: list[Node], time_ms: float) -> Response:
        """Respond to a stimulus that was sorted along this path."""

    @abstractmethod
    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        """Learn from the feedback to a stimulus."""

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        path = self.memory.sort(self.perceive(stimulus), self.roots[0])
        self.latest = LatestTrial(path)
        time_ms = self.model.reaction_ms + self.model.sorting_ms * (len(path) - 1)
        return self.answer(stimulus, path, time_ms)

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        network, pattern = self.memory.network, self.perceive(stimulus)
        path, size = network.path(pattern, self.roots[0]), len(network)
        acts = self.study(pattern, answer, now)
        grown: list[Node] = list(range(size + 1, len(network) + 1))
        self.latest = LatestTrial(path, grown, [each.node for each in acts if each.changed])
        changes = [act.words for act in acts if act.changed]
        return "; ".join(changes) or f"nothing: {acts[0].words}"

    def describe(self) -> State:
        tree = description.tree_of(self.network, self.latest, MODALITIES)
        return description.working_state(self.memory, self.latest), tree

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
    roots = MODALITIES

    def answer(self, stimulus: Stimulus, path: list[Node], time_ms: float) -> Response:
        """Give the name of the node reached, or else of its nearest named ancestor."""
        ends = map(self.network.linked, reversed(path))
        name = next((end for end in ends if end not in (None, "verbal")), None)
        label = None if name is None else self.network.contents(name)[0]
        return Response.naming(label, self.design, time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        return self.memory.learn_name(pattern, (str(answer), END), now)


class Actor(ChrestParticipant):
    """Chooses by the weights of action links, which rewards reinforce."""

    roots = MODALITIES

    def answer(self, stimulus: Stimulus, path: list[Node], time_ms: float) -> Response:
        weights = np.array([self.memory.worth(path, each) for each in self.design.categories])
        offered, strengths = np.array(self.design.offered(stimulus.name)), np.zeros(len(weights))
        softmax_among(weights, offered, self.model.choice_scale, strengths)
        return Response(probabilities=shares(strengths.tolist()), time_ms=time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        reinforced = self.memory.reinforce(pattern, now.given, now.reward)
        return [reinforced, self.memory.learn(pattern, "visual", now.time_ms, now.uniform())]


class Recogniser(ChrestParticipant):
    """Recalls what is seen, as far as the image goes, and learns it by one act a trial."""

    def answer(self, stimulus: Stimulus, path: list[Node], time_ms: float) -> Response:
        return Response(items=self.network.remembered(path[-1]), time_ms=time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        return [self.memory.learn(pattern, "visual", now.time_ms, now.uniform())]


class PairLearner(ChrestParticipant):
    roots = ("verbal",)

    def answer(self, stimulus: Stimulus, path: list[Node], time_ms: float) -> Response:
        associate = self.network.linked(path[-1])
        return Response(items=self.network.remembered(associate), time_ms=time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        return self.memory.study_pair(pattern, (*answer, END), now)


class Viewer(NetworkOwner):
    """Practice follows from its draws, so those are saved in place of the network."""

    def __init__(self, model: Parameters, viewing: Viewing, draws: Draws) -> None:
        self.model, self.viewing, self._draws = model, viewing, draws
        self._showing: Json | None = None
        self.latest: Recalled | None = None

    @cached_property
    def memory(self) -> ChunkMemory["GrownNetwork"]:
        from chrest_sim.theories.chrest.compiled.grown import GrownNetwork
        from chrest_sim.theories.chrest.compiled.growth import practised

        tables, board = practised(self.viewing, self.model, self._draws), self.viewing.board
        return ChunkMemory(GrownNetwork(tables, list(board.items), board), self.model, board)

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        recall = self._recall(list(map(str, stimulus.features)), now.interval_ms, now.draws.key)
        items = self.viewing.board.items_of(recall.position)
        return Response(items=items, time_ms=0.0, quantities=recall.scores)

    def _recall(self, items: list[str], time_ms: float, key: int) -> Recalled:
        """Note all that decides it, with how many links the network has made before it."""
        links = len(self.memory.network.joined)
        self._showing = {"items": items, "time_ms": time_ms, "key": key, "links": links}
        eye = Eye(copy(self.memory), self.viewing.board.position_of(items), Draws(key))
        self.latest = Recalled(eye, time_ms)
        return self.latest

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        return "nothing: what was kept of a position is forgotten"

    def moments(self) -> Sequence[tuple[str, State]]:
        if (recall := self.latest) is None:
            return ()
        return [description.fixation_state(recall, n) for n in range(len(recall.fixations))]

    def describe(self) -> State:
        if self.latest:
            return description.rebuilt_state(self.latest)
        sizes = [("nodes", len(self.network)), ("templates", self.memory.network.templates)]
        return (StateTable("Long-term memory", ("", ""), sizes),)

    def save(self) -> Json:
        links = [list(pair) for pair in self.memory.network.joined]
        return {"practice": self._draws.key, "links": links, "showing": self._showing}

    def restore(self, state: Json) -> None:
        self._draws, self._showing, self.latest = Draws(state["practice"]), None, None
        vars(self).pop("memory", None)
        if showing := state["showing"]:
            self.memory.network.joined = tuple(map(tuple, state["links"][: showing["links"]]))
            self._recall(showing["items"], showing["time_ms"], showing["key"])


class StringJudge(NetworkOwner):
    """Says that a string is familiar if it splits into few chunks, few of them single items."""

    roots = ("verbal",)
    memory: ChunkMemory[Network]

    def __init__(self, model: Parameters, design: Design) -> None:
        self.model, self.design = model, design
        self.memory = ChunkMemory(Network(), model, None)
        self._chunks: list[Node] = []
        self._size = 0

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
        tree = description.tree_of(self.network, LatestTrial(self._chunks, grown), self.roots)
        return StateTable("The latest string", ("", ""), [("chunks", self._split())]), tree

    def save(self) -> Json:
        memory = {"held": list(self.memory.held), "busy_until": self.memory.busy_until}
        latest = {"chunks": list(self._chunks), "size": self._size}
        return {"network": self.memory.network.save(), **memory, **latest}

    def restore(self, state: Json) -> None:
        self.memory.network, self.memory.held = Network.load(state["network"]), list(state["held"])
        self.memory.busy_until = state["busy_until"]
        self._chunks, self._size = list(state["chunks"]), state["size"]
