"""Turns a theory's mechanisms and values into a point that can be searched, and back."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.model.response_stage import BIAS, LAPSE
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.studies.discovery.learner import SWITCH, ModularLearner
from chrest_sim.studies.discovery.mechanisms import Menu, Structure, parameters_of
from chrest_sim.studies.results.discoveries import FOUND
from chrest_sim.tasks.task import Task

FIRST_VALUES = {"habit": 0.5, "confidence": 0.5, LAPSE: 0.02}
"""A mechanism that is new to a theory starts from its defaults, or from these."""


@attrs.frozen(eq=False, slots=False)
class TheorySpace:
    """The mechanisms and parameters for a study. A point has a switch or a value for each."""

    menu: Menu
    space: Space

    @classmethod
    def of(cls, task: Task) -> "TheorySpace":
        designs = [each.foreseen for each in task.experiment.conditions]
        menu = Menu.of(designs)
        fixed: dict[str, Any] = {"with_rewards": menu.has_rewards, "largest_set": menu.largest_set}
        if "selective_attention" in menu.left_out:
            fixed["attention"] = None
        if len({design.categories for design in designs}) > 1:
            fixed[BIAS] = None
        return cls(menu, Rival(ModularLearner, fixed=fixed).space([task.experiment]))

    def study(self, task: Task, space: Space | None = None) -> Study:
        rival = Rival(ModularLearner, name=FOUND)
        return Study(FOUND, [rival], [task], given_spaces={FOUND: space or self.space})

    def free_in(self, structure: Structure) -> list[str]:
        return [name for name in parameters_of(structure) if name in self.space.columns]

    def size_of(self, structure: Structure) -> int:
        return self.space.free_count(self.free_in(structure))

    def moving_in(self, structure: Structure) -> Bools:
        free = self.free_in(structure)
        return np.array([gene.parameter in free for gene in self.space.genes])

    @cached_property
    def _neutral(self) -> Floats:
        """Return the point that has no mechanism, at which every parameter has its default."""
        defaults = [ModularLearner.parameters[gene.parameter].default for gene in self.space.genes]
        typical = np.where(self.space.of_kind("weight"), self.space.typical, defaults)
        return self.space.repair(typical.astype(float))

    def point(self, structure: Structure, like: Floats | None = None) -> Floats:
        """Return a theory's point, with the values of another wherever that one uses them."""
        genes = list(zip(self.space.genes, self._neutral, strict=True))
        values = np.array([FIRST_VALUES.get(gene.name, usual) for gene, usual in genes])
        if like is not None:
            values = np.where(self.moving_in(self.structure_at(like)), like, values)
        return self.with_values(structure, values)

    def with_values(self, structure: Structure, values: Floats) -> Floats:
        switches = {f"{SWITCH}{name}" for name in structure}
        others = np.where([gene.name in switches for gene in self.space.genes], 1, self._neutral)
        return np.where(self.moving_in(structure), values, others)

    def structure_at(self, point: Floats) -> Structure:
        names = (gene.name for gene, value in zip(self.space.genes, point, strict=True) if value)
        return frozenset(n.removeprefix(SWITCH) for n in names if n.startswith(SWITCH))

    def pinned(self, structure: Structure) -> Space:
        """Return the space in which only a theory's own parameters can move."""
        genes = zip(self.space.genes, self.moving_in(structure), self.point(structure), strict=True)
        own = (gene if moves else attrs.evolve(gene, low=at, high=at) for gene, moves, at in genes)
        return Space(tuple(own), self.space.fixed)

    def own_space(self, structure: Structure) -> Space:
        """Return the space that has only a theory's own parameters."""
        free, values = self.free_in(structure), self.space.values(self.point(structure))
        genes = tuple(gene for gene in self.space.genes if gene.parameter in free)
        return Space(genes, {name: value for name, value in values.items() if name not in free})
