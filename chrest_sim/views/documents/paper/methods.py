"""A search's methods for a paper: what its archives show to have been run, and nothing else."""

from collections.abc import Iterable, Sequence

import attrs

from chrest_sim.core.names import counted
from chrest_sim.optimiser.analysis.predictive import THRESHOLD
from chrest_sim.studies.fitting.record import Procedure, Record, read_procedure
from chrest_sim.studies.inference.intervals import RESAMPLES
from chrest_sim.studies.inference.predictive_check import REPLICATES
from chrest_sim.studies.inference.shuffles import REAL_REFITS
from chrest_sim.studies.results.individual_fits import IndividualFits, archives_in, archives_of
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.studies.results.terms import Terms, read_terms
from chrest_sim.studies.results.verdicts import LEAST_LEAD
from chrest_sim.views.documents import verdict
from chrest_sim.views.documents.adequacy import CEILING
from chrest_sim.views.documents.paper import methods_of_data, methods_of_fitting
from chrest_sim.views.documents.paper.citations import (
    GROUP_SELECTION,
    citation,
    cited_in,
    is_cited,
    not_of_methods,
)
from chrest_sim.views.documents.paper.findings import criterion, interval_method
from chrest_sim.views.documents.paper.methods_of_fitting import CMA_ES, tolerance
from chrest_sim.views.documents.paper.names import bracketed, capitalised, quoted
from chrest_sim.views.documents.wording import grouped, naming, sentences, span, with_and

SOURCES_OF_CRITERIA = {"BIC": " (Schwarz, 1978)", "expected fit": " (Efron, 1983)"}
GAP = "an estimate of how much better a fit its search may have missed"


@attrs.frozen
class Methods:
    paragraphs: Sequence[str]
    references: Sequence[str]


def methods(record: Record, group: IndividualFits | None = None) -> Methods:
    """For a ``group`` that was fitted apart, they are written from everybody's archives."""
    searches, everyone = [record.procedure], [record.results] if record.results else []
    if group:
        archives = archives_of(group.folder, group.results) | archives_in(group.folder)
        searches = [read_procedure(archives[name]) for name in group.results]
        everyone = list(group.results.values())
    terms = group.terms if group else read_terms(record.header)
    snapshots = [each.snapshot for each in searches]
    paragraphs = [
        *methods_of_data.experiments(snapshots, terms),
        sentences(_sharing(everyone, group), methods_of_data.tasks(snapshots, terms)),
        *methods_of_fitting.theories(searches, everyone, terms),
        methods_of_fitting.search(searches, everyone, terms),
    ]
    if everyone:
        paragraphs += [
            methods_of_fitting.populations(searches[0], everyone[0], terms),
            methods_of_fitting.simulation(everyone, terms),
            _head_counts(group) if group else _comparison(everyone[0]),
            sentences(_intervals(everyone, terms), _checks(everyone), _assumed(everyone[0])),
            _refits(everyone),
            "" if group else _analyses(everyone[0]),
            verdict.provisional(everyone[0]),
        ]
    software = _software(searches, record.header.seed)
    paragraphs.append(sentences(software, methods_of_data.files(snapshots)))
    known, text = record.snapshot.references, " ".join(paragraphs)
    of_algorithm = record.snapshot.cited.get("algorithm", {}).get("", ())
    others = [e for e in not_of_methods(known) if not (is_cited(e, text) or e in of_algorithm)]
    if others:
        paragraphs[0] += f" The study draws on earlier work ({citation(*others)})."
    of_theories = (each for own in terms.theories.values() for each in own.references)
    references = cited_in(" ".join(paragraphs), [*known, *of_theories])
    return Methods([each for each in paragraphs if each], references)


def _sharing(everyone: Sequence[Results], group: IndividualFits | None) -> str:
    if group:
        return (
            f"The data of each of {counted(len(everyone), 'participant')} were fitted separately."
        )
    tasks = [task for results in everyone for task in results.tasks]
    shared = [
        t for t in tasks if not t.as_populations and t.weighing and t.weighing.unit == "people"
    ]
    return _in(shared, tasks, "one set of parameters served for all participants.")


def _in(some: Sequence[TaskResult], tasks: Sequence[TaskResult], clause: str) -> str:
    """Make a sentence of a clause, which names the tasks that it is true of unless it is of all."""
    names = dict.fromkeys(task.name for task in some)
    if not names:
        return ""
    if names.keys() == {task.name for task in tasks}:
        return capitalised(clause)
    return f"In {'tasks' if len(names) > 1 else 'task'} {quoted(names)}, {clause}"


def _comparison(results: Results) -> str:
    tasks = [task for task in results.tasks if len(task.free) > 1]
    if not tasks:
        return ""
    parts = [
        _in(own, results.tasks, f"theories were compared by {criterion(own)}")
        + f"{SOURCES_OF_CRITERIA.get(judge, '')}."
        for judge, own in grouped((task.judged_by, task) for task in tasks).items()
    ]
    units = {"people": "participants", "responses": "responses, taken as independent"}
    errors = [f"the sampling of {units[task.weighing.unit]}" for task in tasks if task.weighing]
    if not all(model.exact for model in results.models):
        errors.insert(0, "the simulation")
    margin = naming("the 95% margin of error (from {}), plus ", errors)
    parts.append(
        f"A theory was ruled out only if it trailed by more than {margin}{tolerance(tasks)}, plus "
        f"{GAP}."
    )
    if results.selections:
        parts.append(
            f"A lead of less than {LEAST_LEAD:g} in log marginal likelihood ruled out nothing. "
            f"The participants' marginal likelihoods also entered {GROUP_SELECTION}, with a flat "
            "prior on the theories' frequencies."
        )
    return sentences(*parts)


def _head_counts(group: IndividualFits) -> str:
    tasks = group.first.tasks
    compared = [task for task in tasks if len(task.free) > 1]
    if not compared:
        return ""
    return sentences(
        _in(
            [task for task in compared if task.responses],
            tasks,
            "theories were compared for each participant by the Bayesian information criterion "
            f"(BIC; Schwarz, 1978). With −BIC/2 as the log evidence, the participants entered "
            f"{GROUP_SELECTION}, with a flat prior on the theories' frequencies.",
        ),
        _in(
            [task for task in compared if not task.responses],
            tasks,
            "theories were compared for each participant by their fit, with no penalty for free "
            "parameters.",
        ),
        "A participant counted for a theory only if each rival trailed by more than "
        f"{tolerance(compared)}, plus any error of simulation, plus {GAP}.",
    )


def _intervals(everyone: Sequence[Results], terms: Terms) -> str:
    """Those of populations are described with them."""
    tasks = [task for results in everyone for task in results.tasks]
    fitted = [
        (task, results.best(name, task.name))
        for results in everyone
        for task in results.tasks
        if not task.as_populations
        for name in task.free
    ]
    ways = grouped((interval_method(task, RESAMPLES), task) for task, m in fitted if m.intervals)
    return sentences(
        *(
            _in(own, tasks, f"the 95% confidence intervals are by {how}.")
            for how, own in ways.items()
        ),
        naming(
            "For {}, they rest on a kernel regression of simulated predictions on the parameters.",
            (terms.theory(m.theory).title for _, m in fitted if m.intervals and not m.exact),
        ),
    )


def _checks(everyone: Sequence[Results]) -> str:
    tasks = [task for results in everyone for task in results.tasks]
    checked = [task for task in tasks if task.adequate is not None]
    simulated = (
        f"as a predictive check, the data were simulated {REPLICATES} times from each fit. The "
        "observed means, by item and by any block, were ranked among the simulated ones by their "
        "largest standardised residual and by the sum of the squared residuals, and the smaller p "
        "was doubled."
    )
    tested = "each residual of a fit had a t test, with Bonferroni's correction."
    return sentences(
        _in([task for task in checked if task.responses], tasks, simulated),
        "In a hierarchical model, each participant was simulated from their own posterior."
        if any(task.as_populations for task in checked)
        else "",
        _in([task for task in checked if not task.responses], tasks, tested),
    )


def _assumed(results: Results) -> str:
    sizes = (
        f"{verdict.sample(task.weighing)} in task “{task.name}”"
        for task in results.tasks
        if task.weighing and task.weighing.assumed
    )
    return naming("No source gives the sample size, so standard errors rest on {}.", sizes)


def _refits(everyone: Sequence[Results]) -> str:
    tasks, parts = everyone[0].tasks, []

    def among(names: Iterable[str]) -> list[TaskResult]:
        return list(map(everyone[0].task, names))

    tested = (each for results in everyone for each in results.cross_validations if each.sound)
    for over, own in grouped((each.over, each) for each in tested).items():
        folds = span([count for each in own for count in each.folds.values()])
        clause = (
            f"for cross-validation, the {over} were divided at random into {folds} folds, and each "
            "fold was predicted by a refit to the others."
        )
        parts.append(_in(among(name for each in own for name in each.folds), tasks, clause))
    if shuffles := [each for results in everyone for each in results.shuffles]:
        clause = (
            f"to test flexibility, {span([len(each.shuffled) for each in shuffles])} refits were "
            "made to the observed values shuffled among the items, and compared with the median "
            f"of {REAL_REFITS} refits to the real values."
        )
        parts.append(_in(among(each.task for each in shuffles), tasks, clause))
    if parts:
        has_populations = any(task.as_populations for task in tasks)
        shared = ", with one set of parameters for all participants" if has_populations else ""
        parts.append(f"The refits were by {CMA_ES} from random values{shared}.")
    return sentences(*parts, CEILING if everyone[0].ceilings else "")


def _analyses(results: Results) -> str:
    parts = []
    if len(results.tasks) > 1:
        rule = (
            "had the lowest mean ratio of its fit to a baseline's, such as a constant prediction's"
        )
        if results.tasks[0].target is not None:
            rule = "had the lowest worst ratio of its fit to the task's target"
        parts.append(
            f"A theory's compromise was the one parameter set that, over all tasks, {rule}."
        )
    if results.rests_on_search:
        parts.append(
            "A parameter was called predictive if, over all the sets evaluated, its distance from "
            f"its best value correlated with the fit at r > {THRESHOLD} (Lane & Gobet, 2005)."
        )
    designed = [each.importance for each in results.explanations if each.importance]
    if designed:
        parts.append("Its importance was its total Sobol index (Jansen, 1999) over the ranges.")
    if any(each.groups is not None for each in designed):
        parts.append("Interactions were found by total interaction indices (Liu & Owen, 2006).")
    if found := results.recovery:
        parts.append(
            f"To test recovery, {counted(len(found.data_sets), 'data set')} were simulated from "
            "known parameters and refitted."
        )
    return sentences(*parts)


def _software(searches: Sequence[Procedure], seed: int) -> str:
    used = grouped(pair for each in searches for pair in each.versions.items())
    named = {name: f"{name} {with_and(dict.fromkeys(own))}" for name, own in used.items()}
    ours = named.pop("chrest-sim", "chrest-sim")
    return (
        f"The analyses used {bracketed(ours, ', '.join(named.values()))}, with random seed {seed}."
    )
