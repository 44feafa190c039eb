"""Ritter's (1991) two networks. Mendel-DP varies only what his people varied."""

from chrest_sim.optimiser.algorithms.mendel_dp import MendelDp
from chrest_sim.studies.study import Rival, Study
from chrest_sim.tasks.experiments import pattern_sets
from chrest_sim.theories.backprop import Backprop

_USUAL = Backprop().values()

XOR = Study(
    "xor",
    theories=[
        Rival(
            Backprop,
            free=["grain", "order"],
            fixed={name: _USUAL[name] for name in ("momentum", "weight_range", "response_ms")},
        )
    ],
    tasks=pattern_sets.learning_tasks(pattern_sets.XOR),
    algorithm=MendelDp(),
    fresh_participants=5_000,
    summary="Ritter (1991): how fast and how surely a 2-2-1 network learns exclusive or.",
)
GRAMMAR = Study(
    "grammar",
    theories=[
        Rival(Backprop, free=["grain", "order"], fixed={"response_ms": _USUAL["response_ms"]})
    ],
    tasks=pattern_sets.learning_tasks(pattern_sets.GRAMMAR),
    algorithm=MendelDp(),
    fresh_participants=1_000,
    summary="Ritter (1991): the same for a 9-6-3 network, on a grammar of our own.",
)
