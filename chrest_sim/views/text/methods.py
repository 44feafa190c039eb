"""A search's methods in prose, from what its archive holds."""

from chrest_sim.core.experiment.serialise import experiment_from_data
from chrest_sim.core.references import JANSEN_1999, LIU_OWEN_2006
from chrest_sim.optimiser.analysis.predictive import THRESHOLD
from chrest_sim.studies.results.record import Record
from chrest_sim.views.tables.summary import cohorts, likelihood_rule
from chrest_sim.views.text.formatting import parameter
from chrest_sim.views.text.study_words import phases_in_words, theory_in_words, with_and

MOST_CONDITIONS = 8


def methods(record: Record) -> list[str]:
    """Return the paragraphs, and then the references."""
    references = record.header.wording["references"]
    references = sorted([*references, *((JANSEN_1999, LIU_OWEN_2006) if record.results else ())])
    return [_search(record), _theories(record), _experiments(record), *references]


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
        f"describe the simulation, not the human data.{likelihood_rule(record.results)} "
        "Only AIC and BIC are corrected for free "
        "parameters, which are those that change a task's predictions. With several tasks, a "
        "theory's compromise is its model with the lowest mean of "
        "fitness divided by a baseline's: that of the best constant prediction, or else of chance, "
        "or else the worst possible. A fit has converged if, of four or more runs of CMA-ES from "
        "independent random starts, three ended within 1% (a likelihood, within 1) and two "
        "standard errors of it. A theory is beaten if it trails by more than that, and by three "
        "times the gap between its best fit and its third-best run besides. "
        "Importance is the total Sobol index (Jansen, 1999) on a scrambled Sobol "
        "sample of the search ranges, and groups are linked by total interaction indices (Liu & "
        "Owen, 2006)."
    )


def _theories(record: Record) -> str:
    return " ".join(theory_in_words(name, space, "varied") for name, space in record.spaces.items())


def _experiments(record: Record) -> str:
    described, sentences = record.header.description, []
    for name, data in described["experiments"].items():
        conditions = experiment_from_data(name, data).conditions
        if people := {condition.participant for condition in conditions} - {""}:
            sentences.append(
                f"The experiment {name} replayed the {sum(each.trials for each in conditions):,} "
                f"trials of {len(people):,} participants in their own order, with "
                f"{len(conditions):,} fresh starts."
            )
            continue
        for condition in conditions[:MOST_CONDITIONS]:
            where = f", condition {condition.name}," if len(conditions) > 1 else ""
            sentences.append(f"The experiment {name}{where} had {phases_in_words(condition)}.")
        if len(conditions) > MOST_CONDITIONS:
            sentences.append(f"It had {len(conditions) - MOST_CONDITIONS} further conditions.")
    sources: dict[str, list[str]] = {}
    for name, task in record.header.wording["tasks"].items():
        if task["source"]:
            sources.setdefault(task["source"], []).append(name)
    sentences += [
        f"The data of {with_and(tasks)} are from {text}." for text, tasks in sources.items()
    ]
    if files := [
        pair for each in record.header.wording["sources"] for pair in each["digests"].items()
    ]:
        named = (f"{name} ({digest[:12]})" for name, digest in dict.fromkeys(files))
        sentences.append(
            f"The data files, with the start of their SHA-256, were {with_and(named)}."
        )
    sentences += [
        f"For {name}: {task['account']}"
        for name, task in record.header.wording["tasks"].items()
        if "left out" in task["account"]
    ]
    return " ".join(sentences)
