"""The parts of a study in prose."""

from collections import Counter
from collections.abc import Iterable

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.experiment.experiment import Condition, Phase
from chrest_sim.core.model.space import Space
from chrest_sim.views.text.formatting import parameter


def with_and(words: Iterable[str]) -> str:
    *first, last = list(words) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def theory_in_words(name: str, space: Space, varies: str) -> str:
    searched = []
    for free, columns in space.columns.items():
        gene = space.genes[columns[0]]
        values = {"weight": "summing to 1", "choice": " or ".join(gene.options)}.get(
            gene.kind, f"{parameter(gene.low)} to {parameter(gene.high)}"
        )
        searched.append(f"{free} ({values})")
    fixed = [f"{key} = {parameter(value)}" for key, value in space.fixed.items()]
    held = f", with {with_and(fixed)}" if fixed else ""
    return f"For {name} the search {varies} {with_and(searched)}{held}."


def phases_in_words(condition: Condition) -> str:
    if viewing := condition.design.viewing:
        size, times = viewing.board.size, (f"{t / 1000:g}" for t in condition.design.exposures_ms)
        return (
            f"practice on {len(viewing.practice) // size:,} positions up to {viewing.nodes:,} "
            f"nodes, then {viewing.arrangement} positions made from "
            f"{len(viewing.tests) // size:,} others, shown for {with_and(times)} s"
        )
    return ", then ".join(map(_phase, condition.phases))


def _phase(phase: Phase) -> str:
    rules = [f"one every {in_seconds(phase.interval_ms)}"]
    if phase.deadline_ms:
        rules.append(f"deadline {in_seconds(phase.deadline_ms)}")
    if phase.tolerance:
        limit = f"a summed squared error below {phase.tolerance:g}"
        rules.append(f"ending after {phase.criterion} in a row with {limit}")
    elif phase.criterion:
        rules.append(f"ending after {phase.criterion} perfect in a row")
    if phase.blocks == 1 and phase.kind == "training" and phase.shuffled is False:
        kinds = Counter(item.kind or phase.kind for item in phase.items)
        return f"{with_and(f'{n:,} {kind}' for kind, n in kinds.items())} trials ({rules[0]})"
    return (
        f"{phase.blocks} {'shuffled ' * bool(phase.shuffled)}{phase.kind} "
        f"block{'s' * (phase.blocks > 1)} of {len(phase.items)} trials ({', '.join(rules)})"
    )
