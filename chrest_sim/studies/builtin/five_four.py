"""Lane & Gobet's (2005) experiment, at their size."""

from chrest_sim.studies.study import Rival, Study
from chrest_sim.tasks.experiments.five_four import five_four_tasks
from chrest_sim.theories.chrest import Chrest
from chrest_sim.theories.context import Context
from chrest_sim.theories.perceptron import Perceptron
from chrest_sim.theories.prototype import Prototype

FIVE_FOUR = Study(
    "five-four",
    theories=[Rival(Chrest, free=["order_variability"]), Context, Prototype, Perceptron],
    tasks=five_four_tasks(),
    summary="Lane & Gobet (2005): four theories against choices and times on the 5-4 structure.",
)
