"""CHREST's parameters, and how it takes part in a categorisation trial."""

from typing import ClassVar

import attrs
import networkx as nx

from chrest_sim.core.clock import Moment
from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.model import Kernel, Model, theory
from chrest_sim.core.parameters import NOT_NEGATIVE, PROBABILITY, real
from chrest_sim.core.participant import Participant, Response, State
from chrest_sim.core.references import GOBET_2001
from chrest_sim.core.stimuli import Answer, Design, Stimulus
from chrest_sim.core.types import Json
from chrest_sim.theories.chrest.description import LatestTrial, describe
from chrest_sim.theories.chrest.memory import Memory
from chrest_sim.theories.chrest.network import MODALITIES, Network, Node
from chrest_sim.theories.chrest.patterns import END, Pattern, items_of


@theory
class Chrest(Model):
    """Grows a discrimination network, one timed act of learning at a time.

    Learning follows the Java CHREST 4. How a stimulus becomes a pattern, how the network answers,
    and ``order_variability`` are this project's choices.
    """

    references: ClassVar[tuple[str, ...]] = (GOBET_2001,)

    learning_probability: float = real(
        1.0, valid=PROBABILITY, search=(0, 1), doc="Chance of trying to learn a pattern."
    )
    reaction_ms: float = real(
        200.0, valid=NOT_NEGATIVE, search=(0, 1_500), unit="ms", doc="Time to perceive and react."
    )
    sorting_ms: float = real(
        350.0, valid=NOT_NEGATIVE, search=(0, 1_500), unit="ms", doc="Time to pass a test link."
    )
    order_variability: float = real(
        0.0,
        valid=PROBABILITY,
        search=(0, 1),
        free=False,
        doc="Chance that a participant reads the attributes in an order of their own.",
    )
    discrimination_ms: float = real(
        10_000.0,
        valid=NOT_NEGATIVE,
        search=(1_000, 20_000),
        free=False,
        unit="ms",
        doc="Time to grow a node.",
    )
    familiarisation_ms: float = real(
        2_000.0,
        valid=NOT_NEGATIVE,
        search=(500, 8_000),
        free=False,
        unit="ms",
        doc="Time to add an item to an image.",
    )
    link_ms: float = real(
        10_000.0,
        valid=NOT_NEGATIVE,
        search=(1_000, 20_000),
        free=False,
        unit="ms",
        doc="Time to link two nodes.",
    )

    def check(self, design: Design) -> None:
        if not design.categories:
            raise InputError(f"{self.name} needs an experiment with categories.")
        for attribute in design.attributes:
            if attribute.continuous and not attribute.bins:
                raise InputError(
                    f"{self.name} cannot read the continuous {attribute.name!r}. Give it bins."
                )
        super().check(design)

    def participant(self, design: Design, draws: Draws) -> "ChrestParticipant":
        return ChrestParticipant(self, design, draws)

    @classmethod
    def kernel(cls) -> Kernel:
        from chrest_sim.theories.kernels.chrest import simulate

        return simulate


class ChrestParticipant(Participant):
    """A person with CHREST's memories."""

    def __init__(self, model: Chrest, design: Design, draws: Draws) -> None:
        self.model, self.design = model, design
        self.memory = Memory(
            discrimination_ms=model.discrimination_ms,
            familiarisation_ms=model.familiarisation_ms,
            link_ms=model.link_ms,
        )
        self.latest = LatestTrial()
        self.reading_order = list(range(len(design.attributes)))
        if draws.uniform() < model.order_variability:
            self.reading_order = draws.permutation(len(design.attributes), first=1)

    @property
    def graph(self) -> "nx.MultiDiGraph[Node]":
        """Long-term memory itself. Copy it before changing it."""
        return self.memory.network.graph

    def perceive(self, stimulus: Stimulus) -> Pattern:
        items = items_of(stimulus, self.design)
        if self.design.attributes:
            items = tuple(items[index] for index in self.reading_order)
        return (*items, END)

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        """Answer with the name of the node reached, or else of its nearest named ancestor."""
        path = self.memory.sort(self.perceive(stimulus), "visual")
        self.latest = LatestTrial(path)
        label = next(filter(None, map(self._label, reversed(path))), None)
        time_ms = self.model.reaction_ms + self.model.sorting_ms * (len(path) - 1)
        return Response.naming(label, self.design, time_ms)

    def _label(self, node: Node) -> str:
        """A node's name; empty without a naming link, or with one to the verbal root."""
        name = self.memory.network.name(node)
        return "" if name is None else "".join(self.memory.network.contents(name))

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        chance = self.model.learning_probability
        network, pattern = self.memory.network, self.perceive(stimulus)
        path, size = network.path(pattern, "visual"), len(network)
        outcomes = self.memory.learn_name(
            pattern,
            (str(answer), END),
            now.time_ms,
            willing=(now.draws.uniform(0) < chance, now.draws.uniform(1) < chance),
        )
        self.latest = LatestTrial(path, list(range(size + 1, len(network) + 1)))
        changes = [outcome.words for outcome in outcomes if outcome.changed]
        return "; ".join(changes) or f"nothing: {outcomes[0].words}"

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
