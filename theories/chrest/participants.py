"""How CHREST takes part in a trial of each kind of task."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, ClassVar, Self

import attrs
import networkx as nx
import numpy as np

from chrest_sim.core.draws import Draws, Moment
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.participant import Participant, Response, State
from chrest_sim.core.types import Json
from chrest_sim.theories.arithmetic import in_proportion
from chrest_sim.theories.chrest.description import LatestTrial, describe
from chrest_sim.theories.chrest.memory import Act, Memory
from chrest_sim.theories.chrest.network import MODALITIES, Network, Node
from chrest_sim.theories.chrest.patterns import END, Modality, Pattern, items_of
from chrest_sim.theories.chrest.recall import remembered, study_pair

if TYPE_CHECKING:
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
        twin, short_term = copy(self), dict(self.memory.short_term)
        network = self.memory.network.fork()
        twin.memory = attrs.evolve(self.memory, network=network, short_term=short_term)
        return twin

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
        return Response(items=remembered(self.memory, path[-1]), time_ms=time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        willing = now.draws.uniform() < self.model.learning_probability
        return [self.memory.learn(pattern, self.modality, now.time_ms, willing=willing)]


class PairLearner(ChrestParticipant):
    modality: ClassVar[Modality] = "verbal"

    def answer(self, path: list[Node], time_ms: float) -> Response:
        associate = self.memory.network.associate(path[-1])
        return Response(items=remembered(self.memory, associate), time_ms=time_ms)

    def study(self, pattern: Pattern, answer: Answer, now: Moment) -> list[Act]:
        chance = self.model.learning_probability
        return study_pair(self.memory, pattern, (*answer, END), now, chance)
