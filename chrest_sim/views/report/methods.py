"""A search's methods in prose, from what its archive holds."""

from collections.abc import Iterable

from chrest_sim.core.clock import in_seconds
from chrest_sim.core.experiment import Condition, Phase
from chrest_sim.core.plain_data import experiment_from_data
from chrest_sim.core.space import Space
from chrest_sim.optimiser.predictive import THRESHOLD
from chrest_sim.studies.record import Record
from chrest_sim.views.formatting import parameter
from chrest_sim.views.summary import cohorts

MOST_CONDITIONS = 8


def methods(record: Record) -> list[str]:
    """Return the paragraphs, and then the references."""
    references = record.header.wording["references"]
    return [_search(record), _theories(record), _experiments(record), *references]


def _listed(words: Iterable[str]) -> str:
    *first, last = list(words) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def _search(record: Record) -> str:
    algorithm = dict(record.header.description["algorithm"])
    name = algorithm.pop("name")
    settings = ", ".join(f"{key} = {parameter(value)}" for key, value in algorithm.items())
    versions = ", ".join(f"{package} {version}" for package, version in record.versions.items())
    text = (
        f"The parameters of all theories were searched against all tasks at once with {name} "
        f"({settings}), for {record.generations:,} generations and {len(record.history):,} "
        f"evaluations, from seed {record.header.seed} ({versions}). A parameter is called "
        "predictive of a task if its distance from the best model's value correlates with the "
        f"search's scores at r > {THRESHOLD} (Lane & Gobet, 2005)."
    )
    if record.results is None:
        return text
    return (
        f"{text} The best models were picked on one cohort of fresh simulated participants and are "
        f"reported from another. {cohorts(record.results)} The errors are by jackknife, and "
        "describe the simulation, not the human data. No fit is corrected for the number of free "
        "parameters. A theory's compromise is its model with the lowest mean, over tasks, of "
        "fitness divided by a baseline's: that of the best constant prediction, or else of chance, "
        "or else the worst possible."
    )


def _theories(record: Record) -> str:
    return " ".join(_theory(name, space) for name, space in record.header.spaces.items())


def _theory(name: str, space: Space) -> str:
    searched = []
    for free, columns in space.columns.items():
        gene = space.genes[columns[0]]
        values = {"weight": "summing to 1", "choice": " or ".join(gene.options)}.get(
            gene.kind, f"{parameter(gene.low)} to {parameter(gene.high)}"
        )
        searched.append(f"{free} ({values})")
    fixed = [f"{key} = {parameter(value)}" for key, value in space.fixed.items()]
    held = f", with {_listed(fixed)}" if fixed else ""
    return f"For {name} the search varied {_listed(searched)}{held}."


def _experiments(record: Record) -> str:
    described, sentences = record.header.description, []
    for name, data in described["experiments"].items():
        conditions = experiment_from_data(name, data).conditions
        for condition in conditions[:MOST_CONDITIONS]:
            where = f", condition {condition.name}," if len(conditions) > 1 else ""
            sentences.append(f"The experiment {name}{where} had {_phases(condition)}.")
        if len(conditions) > MOST_CONDITIONS:
            sentences.append(f"It had {len(conditions) - MOST_CONDITIONS} further conditions.")
    sources: dict[str, list[str]] = {}
    for name, task in record.header.wording["tasks"].items():
        if task["source"]:
            sources.setdefault(task["source"], []).append(name)
    sentences += [
        f"The data of {_listed(tasks)} are from {text}." for text, tasks in sources.items()
    ]
    return " ".join(sentences)


def _phases(condition: Condition) -> str:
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
    return (
        f"{phase.blocks} {'shuffled ' * bool(phase.shuffled)}{phase.kind} "
        f"block{'s' * (phase.blocks > 1)} of {len(phase.items)} trials ({', '.join(rules)})"
    )
