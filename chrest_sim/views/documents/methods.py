"""A search's methods in prose: what was run, from what its archive holds, and nothing else."""

import re
from collections.abc import Sequence

import attrs

from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.names import counted
from chrest_sim.core.references import (
    HANSEN_2016,
    JANSEN_1999,
    LANE_GOBET_2005,
    LIU_OWEN_2006,
    MARQUARDT_1963,
)
from chrest_sim.optimiser.analysis.predictive import THRESHOLD
from chrest_sim.studies.fitting.record import Record
from chrest_sim.studies.inference.intervals import RESAMPLES
from chrest_sim.studies.inference.predictive_check import REPLICATES
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.verdicts import LEAST_LEAD
from chrest_sim.views.documents import parameters, populations, search, verdict
from chrest_sim.views.documents.wording import (
    feedback_in_words,
    grouped,
    naming,
    phases_in_words,
    sentences,
    theory_in_words,
    with_and,
)

MOST_CONDITIONS = 8
FITNESSES = {
    "sse": "the sum of squared errors (SSE)",
    "aad": "the average absolute deviation (AAD)",
    "rmsd": "the root-mean-square deviation (RMSD)",
    "log-likelihood": "the negative log-likelihood (−ln L)",
    "ordinal": "the number of pairs of values that a model ordered wrongly",
    "mean": "the model's own mean, which needs no data",
}
ALGORITHMS = {
    "ndsga": "an elitist version of a non-dominated sorting genetic algorithm (NDSGA), which "
    "prefers the models that no other beats on every task",
    "ndsga-2005": "a non-dominated sorting genetic algorithm (NDSGA), which prefers the models "
    "that no other beats on every task",
    "mendel-dp": "the genetic algorithm Mendel-DP",
}
REFERENCES = (
    LANE_GOBET_2005,
    HANSEN_2016,
    MARQUARDT_1963,
    JANSEN_1999,
    LIU_OWEN_2006,
    "Schwarz, G. (1978). Estimating the dimension of a model. The Annals of Statistics, 6, "
    "461-464.",
    "Efron, B. (1983). Estimating the error rate of a prediction rule: Improvement on "
    "cross-validation. Journal of the American Statistical Association, 78, 316-331.",
    "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J. & Friston, K. J. (2009). Bayesian "
    "model selection for group studies. NeuroImage, 46, 1004-1017.",
    "Rigoux, L., Stephan, K. E., Friston, K. J. & Daunizeau, J. (2014). Bayesian model selection "
    "for group studies: revisited. NeuroImage, 84, 971-985.",
    "Cornuet, J.-M., Marin, J.-M., Mira, A. & Robert, C. P. (2012). Adaptive multiple importance "
    "sampling. Scandinavian Journal of Statistics, 39, 798-812.",
    "Tran, M.-N., Scharth, M., Pitt, M. K. & Kohn, R. (2013). Importance sampling squared for "
    "Bayesian inference in latent variable models. arXiv:1309.3339.",
)
"""The works that this module may cite. Those that it does are found in its text."""


@attrs.frozen
class Methods:
    paragraphs: Sequence[str]
    references: Sequence[str]


def methods(record: Record, group: IndividualFits | None = None) -> Methods:
    """For a ``group`` that was fitted apart, the record is of its first person."""
    results = record.results
    paragraphs = [part(record, group) for part in (_experiments, _tasks, _theories, _search)]
    if results:
        paragraphs += [populations.methods(results), _scoring(results), _verdicts(results)]
        paragraphs += [_intervals(results), _checks(results)]
        paragraphs.append(verdict.assumed(results.tasks))
        paragraphs.append(_group(group) if group else _analyses(results))
    # An archive may name a work of ours in other words, as without its venue.
    ours = set(map(_cited, REFERENCES))
    own = [each for each in record.snapshot.references if _cited(each) not in ours]
    if others := [each for each in own if not _is_cited(each, " ".join(paragraphs))]:
        paragraphs[0] += f" The study draws on earlier work{_cited(*others)}."
    references = sorted(e for e in {*own, *REFERENCES} if _is_cited(e, " ".join(paragraphs)))
    return Methods([each for each in paragraphs if each], references)


def _parts(reference: str) -> tuple[list[str], str]:
    """Return the surnames and the year of a reference in the usual style."""
    found = re.match(r"(.*?)\s*\((\d{4})[a-z]?\)", reference)
    if found is None:
        return [reference.rstrip(".")], ""
    names = (each.strip() for each in re.split(r"[,&]", found[1]))
    return [name for name in names if name and not name.endswith(".")] or [found[1]], found[2]


def _cited(*references: str) -> str:
    """Return a space and the citations in brackets, or nothing if there are none."""
    short = []
    for names, year in map(_parts, dict.fromkeys(references)):
        authors = " & ".join(names) if len(names) < 3 else f"{names[0]} et al."
        short.append(f"{authors}, {year}" if year else authors)
    return f" ({'; '.join(short)})" if short else ""


def _is_cited(reference: str, text: str) -> bool:
    names, year = _parts(reference)
    return bool(re.search(rf"(?<!& ){re.escape(names[0])}[^;()\d]{{0,60}}\(?{year}", text))


def _cited_for(record: Record, kind: str, name: str = "") -> str:
    return _cited(*record.snapshot.cited.get(kind, {}).get(name, ()))


def _experiments(record: Record, group: IndividualFits | None) -> str:
    parts, units = [], ""
    for name in record.snapshot.experiments:
        conditions = record.snapshot.experiment(name).conditions
        if any(each.continuous for each in conditions[0].design.attributes):
            units = "Continuous attributes kept their own units, to which any weights apply."
        if conditions[0].participant:
            parts.append(_replay(conditions, is_one_of_a_group=group is not None))
            parts.append(feedback_in_words(conditions))
            continue
        for condition in conditions[:MOST_CONDITIONS]:
            where = f"{name}, condition {condition.name}" if len(conditions) > 1 else name
            phases = phases_in_words(condition)
            parts.append(f"In experiment {where}, simulated participants had {phases}.")
        if further := conditions[MOST_CONDITIONS:]:
            parts.append(f"It had {counted(len(further), 'further condition')}.")
        parts.append(feedback_in_words(conditions))
    return sentences(*parts, units)


def _replay(conditions: Sequence[Condition], *, is_one_of_a_group: bool) -> str:
    people, trials = len({c.participant for c in conditions}), sum(c.trials for c in conditions)
    whose = "each person" if is_one_of_a_group else f"{people:,} participants ({trials:,} in all)"
    apart = f", in {len(conditions):,} separate problems" if len(conditions) > people else ""
    text = f"Simulated participants met the trials of {whose} in their original order{apart}."
    kinds = {item.kind or p.kind for c in conditions for p in c.phases for item in p.items}
    if conditions[0].responses:
        text += (
            " Theories that learn from their responses were given each person's own, so every "
            "prediction, in the checks and figures too, is for the next trial given those before."
        )
    return f"{text} Test trials had no feedback." if "test" in kinds else text


def _tasks(record: Record, group: IndividualFits | None) -> str:
    tasks = record.snapshot.tasks
    measures = grouped((f"{t.measured} in {t.measure['phase']}", n) for n, t in tasks.items())
    fitnesses = grouped((task.fitness["name"], name) for name, task in tasks.items())
    sources = grouped((task.source, name) for name, task in tasks.items() if task.source)
    digests = (pair for each in record.snapshot.sources for pair in each["digests"].items())
    files = (f"{name} ({digest[:12]})" for name, digest in digests)
    parts = [
        "A task compares one measure of the simulated participants with that of people.",
        *(f"The measure for {with_and(own)} was {what}." for what, own in measures.items()),
        *(
            f"The fitness on {with_and(own)} was {FITNESSES.get(f, f)}."
            for f, own in fitnesses.items()
        ),
        *(f"The data of {with_and(own)} are from {source}." for source, own in sources.items()),
        naming("The data files, with the start of their SHA-256, were {}.", files),
    ]
    if group:
        for own in zip(*(each.tasks for each in group.results.values()), strict=True):
            if responses := sum(task.responses or 0 for task in own):
                parts.append(f"For {own[0].name}, {responses:,} responses were scored.")
    else:
        accounts = {task.account: name for name, task in tasks.items()}
        parts += [f"For {name}: {text}" for text, name in accounts.items() if "left out" in text]
    return sentences(*parts)


def _theories(record: Record, group: IndividualFits | None) -> str:
    tasks = record.results.tasks if record.results else ()
    parts = []
    for name, space in (record.header.spaces if group else record.spaces).items():
        idle = (
            p
            for p in space.columns
            if tasks and all(p not in t.effective.get(name, ()) for t in tasks)
        )
        parts.append(theory_in_words(name + _cited_for(record, "theories", name), space, "varied"))
        parts.append(naming("Of these, {} changed no fitted prediction.", idle))
    for name, own in record.snapshot.skipped.items():
        parts.append(f"{name} was not fitted to {with_and(own)}, which it cannot do.")
    if group:
        parts.append("A range was widened wherever a person's best model fitted better beyond it.")
    return sentences(*parts)


def _search(record: Record, group: IndividualFits | None) -> str:
    settings = record.snapshot.algorithm
    name, origins = settings["name"], " ".join(record.origins)
    source = _cited(LANE_GOBET_2005) if "ndsga" in name else _cited_for(record, "algorithm")
    everyone = list(group.results.values()) if group else []
    lengths = [each.generations for each in everyone] or [record.generations]
    shortest = f"{min(lengths):,} to " if min(lengths) < max(lengths) else ""
    text = (
        f"{'For each person, the' if group else 'The'} theories' parameters were searched with "
        f"{ALGORITHMS.get(name, name)}{source}. It kept {settings['population']:,} models of each "
        f"theory for {shortest}{counted(max(lengths), 'generation')}, and evaluated "
        f"{sum(each.evaluations for each in everyone) or len(record.history):,} in all."
    )
    if record.results and not record.results.rests_on_search:
        text += " In that search all people shared their parameters, and it gave only a start."
    elif record.results is None or not all(model.exact for model in record.results.models):
        text += (
            " A new model of a stochastic theory was first evaluated on "
            f"{settings['participants']:,} simulated participants."
        )
    ways = {
        "Gauss-Newton steps (Marquardt, 1963)": ("sprint for", "descent for"),
        "the covariance matrix adaptation evolution strategy (CMA-ES) (Hansen, 2016)": (
            "refined",
            "attempt for",
            "polish for",
        ),
    }
    used = (way for way, signs in ways.items() if any(sign in origins for sign in signs))
    text = sentences(text, naming("The fits were refined by {}.", used))
    if "sprint for" in origins or "check of" in origins:
        text += (
            " A fit had converged if, of four or more independent restarts from random "
            "values, three ended within the tolerance and two standard errors of it."
        )
    versions = ", ".join(f"{package} {version}" for package, version in record.versions.items())
    return f"{text} The seed was {record.header.seed} ({versions})."


def _scoring(results: Results) -> str:
    parts = [search.cohorts(results)]
    if results.rests_on_search and not all(model.exact for model in results.models):
        parts.append(
            "A stochastic theory's best models were selected on another sample than the one that "
            "is reported, and their standard errors are by the jackknife."
        )
    if len(results.tasks) > 1:
        rule = search.compromise_rule(results)
        parts.append(f"A theory's compromise is its model with the lowest {rule}.")
    return sentences(*parts, verdict.likelihood_rule(results))


def _verdicts(results: Results) -> str:
    if len(results.searched) < 2:
        return ""
    sources = {
        "BIC": " (Schwarz, 1978)",
        "expected fit": " (Efron, 1983)",
        "marginal likelihood": "",
    }
    parts = [
        f"On {with_and(task.name for task in tasks)}, theories were ranked by "
        f"{verdict.criterion(tasks)}{sources.get(judge, ', since the sample size is unknown')}."
        for judge, tasks in grouped((task.judged_by, task) for task in results.tasks).items()
    ]
    errors = [f"the sampling of {task.weighing.unit}" for task in results.tasks if task.weighing]
    if not all(model.exact for model in results.models):
        errors.insert(0, "the simulation")
    tolerances = ("1 in −ln L" if t.responses else "1% of the best fitness" for t in results.tasks)
    margin = naming("the 95% margin of error from {}, plus ", errors)
    parts.append(
        f"A theory was ruled out only if it trailed by more than {margin}a tolerance of "
        f"{' or '.join(dict.fromkeys(tolerances))}, plus its optimisation gap (how much better a "
        "fit its search may have missed)."
    )
    if results.selections:
        parts.append(
            f"No lead in marginal likelihood below {LEAST_LEAD:g} counted. Each person's marginal "
            "likelihoods entered random-effects model selection (Stephan et al., 2009; Rigoux et "
            "al., 2014), with a flat prior on frequencies."
        )
    if "the sampling of responses" in errors:
        parts.append("Responses were taken as independent.")
    return sentences(*parts, verdict.provisional(results))


def _intervals(results: Results) -> str:
    ways = []
    for task in (each for each in results.tasks if not each.as_populations):
        if task.weighing and any(results.best(t, task.name).intervals for t in task.free):
            resampled = f"refitting {RESAMPLES} resamples of the {task.weighing.unit}"
            ways.append(
                (parameters.interval_method(task) if task.responses else resampled, task.name)
            )
    by_way = grouped(ways)
    stochastic = (m.theory for m in results.models if m.intervals and not (m.exact or m.population))
    return sentences(
        *(f"On {with_and(own)}, 95% intervals are from {how}." for how, own in by_way.items()),
        naming("For {}, these used a kernel regression on simulated predictions.", stochastic),
    )


def _checks(results: Results) -> str:
    checked = [task for task in results.tasks if task.adequate is not None]
    return sentences(
        naming(
            f"For {{}}, the experiment was simulated {REPLICATES} times from each fitted theory. "
            "The observed means, by item and by any block, were ranked among these by their "
            "largest standardised residual and by the sum of the squared ones, and the smaller p "
            "was doubled.",
            (task.name for task in checked if task.responses),
        ),
        "In a population, each simulated person was drawn from a real one's posterior."
        if any(task.as_populations for task in checked)
        else "",
        naming(
            "For {}, each residual had a t test, with Bonferroni's correction.",
            (task.name for task in checked if not task.responses),
        ),
    )


def _analyses(results: Results) -> str:
    designed = [each.importance for each in results.explanations if each.importance]
    text = (
        "A parameter is called predictive of a task if its distance from the value in the search's "
        f"best-scoring model correlates with the scores at r > {THRESHOLD} (Lane & Gobet, 2005)."
    )
    text = text if results.rests_on_search else ""
    if designed:
        text += " Its importance is its total Sobol index (Jansen, 1999) over the search ranges."
    if any(each.groups is not None for each in designed):
        text += " Interactions are by total interaction indices (Liu & Owen, 2006)."
    if results.shuffles:
        text += (
            " To check their flexibility, the theories were refitted to the human values shuffled "
            "among the items, each time afresh, and compared with the median of five such refits "
            "to the real values."
        )
    held_out = (each.over for each in results.cross_validations if each.sound)
    return sentences(
        text.strip(),
        naming("Each theory also predicted held-out {} from a fit to the rest.", held_out),
    )


def _group(group: IndividualFits) -> str:
    selection = (
        "Each person's log evidence for a theory was −BIC/2. These entered random-effects model "
        "selection (Stephan et al., 2009; Rigoux et al., 2014), with a flat prior on frequencies."
    )
    return selection if group.selections else ""
