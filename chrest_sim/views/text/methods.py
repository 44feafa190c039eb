"""A search's methods in prose: what was run, from what its archive holds, and nothing else."""

from collections.abc import Sequence

import attrs

from chrest_sim.core.experiment.serialise import experiment_from_data
from chrest_sim.core.references import HANSEN_2016, JANSEN_1999, LANE_GOBET_2005, LIU_OWEN_2006
from chrest_sim.optimiser.analysis.predictive import THRESHOLD
from chrest_sim.studies.fitting.record import Record
from chrest_sim.studies.inference.intervals import RESAMPLES
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.results import Results
from chrest_sim.views.tables.summary import likelihood_rule
from chrest_sim.views.text import citations, verdict_words
from chrest_sim.views.text.citations import cited, is_cited
from chrest_sim.views.text.study_words import phases_in_words, theory_in_words, with_and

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
OURS = (
    LANE_GOBET_2005,
    HANSEN_2016,
    JANSEN_1999,
    LIU_OWEN_2006,
    citations.SCHWARZ_1978,
    citations.EFRON_1983,
    citations.STEPHAN_2009,
    citations.RIGOUX_2014,
)


@attrs.frozen
class Methods:
    paragraphs: Sequence[str]
    references: Sequence[str]


def methods(record: Record, group: IndividualFits | None = None) -> Methods:
    """For a ``group`` that was fitted apart, the record is of its first person."""
    results = record.results
    paragraphs = [_experiments(record, group), _tasks(record, group), _theories(record, group)]
    paragraphs += [_search(record, group)]
    if results:
        paragraphs += [_scoring(results), _verdicts(results), _intervals(results)]
        paragraphs += [verdict_words.assumed(results.tasks)]
        paragraphs += [_group(group) if group else _analyses(results)]
    # An archive may name a work of ours in other words, as without its venue.
    own = [
        each
        for each in record.header.wording["references"]
        if cited([each]) not in map(cited, zip(OURS))
    ]
    if others := [each for each in own if not is_cited(each, " ".join(paragraphs))]:
        paragraphs[0] += f" The study draws on earlier work{cited(others)}."
    text = " ".join(paragraphs)
    references = sorted(each for each in {*own, *OURS} if is_cited(each, text))
    return Methods([each.strip() for each in paragraphs if each], references)


def _cited_for(record: Record, kind: str, name: str = "") -> str:
    return cited(record.header.wording.get("cited", {}).get(kind, {}).get(name, ()))


def _experiments(record: Record, group: IndividualFits | None) -> str:
    sentences, units = list[str](), list[str]()
    for name, data in record.header.description["experiments"].items():
        conditions = experiment_from_data(name, data).conditions
        if any(each.continuous for each in conditions[0].design.attributes):
            units.append("Continuous attributes kept their own units, to which any weights apply.")
        if people := {condition.participant for condition in conditions} - {""}:
            trials = sum(each.trials for each in conditions)
            whose = f"the {trials:,} trials of {len(people):,} participants"
            sentences.append(
                f"Simulated participants met {'the trials of each person' if group else whose} in "
                "the order in which they were run"
                + f", in {len(conditions):,} separate problems" * (len(conditions) > len(people))
                + "."
            )
            kinds = {item.kind or p.kind for c in conditions for p in c.phases for item in p.items}
            sentences += ["Test trials had no feedback."] * ("test" in kinds)
            continue
        for condition in conditions[:MOST_CONDITIONS]:
            where = f", condition {condition.name}," if len(conditions) > 1 else ","
            sentences.append(
                f"In the experiment {name}{where} simulated participants had "
                f"{phases_in_words(condition)}."
            )
        if len(conditions) > MOST_CONDITIONS:
            sentences.append(f"It had {len(conditions) - MOST_CONDITIONS} further conditions.")
    return " ".join([*sentences, *units[:1]])


def _tasks(record: Record, group: IndividualFits | None) -> str:
    kinds: dict[str, dict[str, list[str]]] = {"fitness": {}, "measured": {}, "source": {}}
    for index, name in enumerate(record.header.tasks):
        task = record.task(index)
        own = (
            task["fitness"]["name"],
            f"{task['measured']} in {task['measure']['phase']}",
            task["source"],
        )
        for kind, value in zip(kinds.values(), own, strict=True):
            kind.setdefault(value, []).append(name)
    sentences = ["A task compares one measure of the simulated participants with people's."]
    sentences += [f"For {with_and(t)}, it was {what}." for what, t in kinds["measured"].items()]
    sentences += [
        f"The misfit on {with_and(tasks)} was {FITNESSES.get(name, name)}."
        for name, tasks in kinds["fitness"].items()
    ]
    sentences += [
        f"The data of {with_and(t)} are from {s}." for s, t in kinds["source"].items() if s
    ]
    wording = record.header.wording
    if files := dict.fromkeys(
        pair for each in wording["sources"] for pair in each["digests"].items()
    ):
        named = (f"{name} ({digest[:12]})" for name, digest in files)
        sentences.append(
            f"The data files, with the start of their SHA-256, were {with_and(named)}."
        )
    accounts = {task["account"]: name for name, task in wording["tasks"].items()}
    sentences += [
        f"For {name}: {text}" for text, name in accounts.items() if "left out" in text and not group
    ]
    everyone = [each.tasks for each in group.results.values()] if group else []
    sentences += [
        f"For {own[0].name}, {sum(task.responses or 0 for task in own):,} responses were scored."
        for own in zip(*everyone, strict=True)
        if own[0].responses
    ]
    return " ".join(sentences)


def _theories(record: Record, group: IndividualFits | None) -> str:
    spaces = record.header.spaces if group else record.spaces
    sentences = []
    for name, space in spaces.items():
        sentences.append(
            theory_in_words(name + _cited_for(record, "theories", name), space, "varied")
        )
        tasks = record.results.tasks if record.results else ()
        if idle := [
            p for p in space.columns if tasks and all(p not in t.effective[name] for t in tasks)
        ]:
            sentences.append(f"Of these, {with_and(idle)} changed no fitted prediction.")
    sentences += ["Ranges were widened wherever a person's best model pressed on them."] * bool(
        group
    )
    return " ".join(sentences)


def _search(record: Record, group: IndividualFits | None) -> str:
    settings = record.header.description["algorithm"]
    name, origins = settings["name"], " ".join(record.origins)
    source = cited([LANE_GOBET_2005]) if "ndsga" in name else _cited_for(record, "algorithm")
    everyone = list(group.results.values()) if group else []
    lengths = sorted({each.generations for each in everyone} or {record.generations})
    text = (
        f"{'For each person, the' if group else 'The'} theories' parameters were searched with "
        f"{ALGORITHMS.get(name, name)}{source}. It kept {settings['population']:,} models of each "
        f"theory for {' to '.join(f'{n:,}' for n in sorted({lengths[0], lengths[-1]}))} "
        f"generation{'s' * (lengths[-1] > 1)}, and scored "
        f"{sum(each.evaluations for each in everyone) or len(record.history):,} in all."
    )
    if record.results is None or not all(model.exact for model in record.results.models):
        text += f" A new model met {settings['participants']:,} simulated participants."
    if "refined" in origins or "attempt" in origins:
        text += (
            " The best models were refined by the covariance matrix adaptation evolution strategy "
            f"(CMA-ES){cited([HANSEN_2016])}."
        )
    ways = {"sprint for": "Gauss-Newton steps", "check of": "CMA-ES"}
    if how := " or ".join(way for origin, way in ways.items() if origin in origins):
        text += (
            f" A fit had converged if, of four or more independent runs of {how} from random "
            "starts, three ended within the tolerance and two standard errors of it."
        )
    versions = ", ".join(f"{package} {version}" for package, version in record.versions.items())
    return f"{text} The seed was {record.header.seed} ({versions})."


def _scoring(results: Results) -> str:
    sizes: dict[int, list[str]] = {}
    for model in map(results.best, results.searched):
        sizes.setdefault(0 if model.exact else model.participants, []).append(model.theory)
    sentences = [
        f"The best models of {with_and(names)} were picked on one cohort of fresh simulated "
        f"participants, and reported from another of {size:,}, with jackknife standard errors."
        if size
        else f"The predictions of {with_and(names)} have no sampling noise."
        for size, names in sizes.items()
    ]
    if len(results.tasks) > 1:
        rule = (
            "worst ratio of misfit to its target"
            if results.tasks[0].target
            else ("mean of misfit divided by a baseline's, such as the best constant's")
        )
        sentences.append(f"A theory's compromise is its model with the lowest {rule}.")
    return " ".join(sentences) + likelihood_rule(results)


def _verdicts(results: Results) -> str:
    if len(results.searched) < 2:
        return ""
    judges = {
        "BIC": f"the Bayesian information criterion, BIC{cited([citations.SCHWARZ_1978])}",
        "expected fit": "the misfit expected of new data, which adds a bootstrap estimate of what "
        f"their free parameters gained by luck{cited([citations.EFRON_1983])}",
        "fit": "misfit alone, since no sample size is known",
    }
    sentences = [
        f"On {with_and(names)}, theories were compared by {words}."
        for judge, words in judges.items()
        if (names := [task.name for task in results.tasks if task.judged_by == judge])
    ]
    units = dict.fromkeys(task.weighing.unit for task in results.tasks if task.weighing)
    errors = ["the simulation"] * (not all(model.exact for model in results.models))
    errors += [f"the sampling of {unit}" for unit in units]
    tolerances = (
        "1 in −ln L" if task.responses else "1% of the best misfit" for task in results.tasks
    )
    terms = [f"the 95% margin of error from {with_and(errors)}"] * bool(errors)
    terms += [f"a tolerance of {' or '.join(dict.fromkeys(tolerances))}"]
    terms += ["what its search might still have lacked"]
    text = f"A theory was ruled out only if it trailed by more than {with_and(terms)}, together."
    return " ".join(
        [*sentences, text, "Responses were taken as independent." * ("responses" in units)]
    )


def _intervals(results: Results) -> str:
    ways: dict[str, list[str]] = {}
    for task in results.tasks:
        if task.weighing and any(results.best(t, task.name).intervals for t in results.searched):
            resampled = f"refitting {RESAMPLES} resamples of the {task.weighing.unit}"
            ways.setdefault("profile likelihood" if task.responses else resampled, []).append(
                task.name
            )
    noisy = dict.fromkeys(m.theory for m in results.models if m.intervals and not m.exact)
    return " ".join(
        [f"On {with_and(names)}, 95% intervals are from {how}." for how, names in ways.items()]
        + [f"For {with_and(noisy)}, these used a kernel regression on simulated predictions."]
        * bool(noisy)
    )


def _analyses(results: Results) -> str:
    designed = [each.importance for each in results.explanations if each.importance]
    sentences = [
        "A parameter is called predictive of a task if its distance from the value in the search's "
        f"best-scoring model correlates with the scores at r > {THRESHOLD}"
        f"{cited([LANE_GOBET_2005])}."
    ]
    if designed:
        sentences.append(
            f"Its importance is its total Sobol index{cited([JANSEN_1999])}, on a scrambled Sobol "
            "sample of the search ranges."
        )
    if any(each.groups is not None for each in designed):
        sentences.append(f"Interactions are by total interaction indices{cited([LIU_OWEN_2006])}.")
    sentences += [
        f"Each theory also predicted held-out {each.over} from a fit to the rest."
        for each in results.cross_validations
        if each.sound
    ]
    if results.shuffles:
        sentences.append(
            "To check their flexibility, the theories were refitted to the human values shuffled "
            "among the items, each time afresh, and compared with the median of five such refits "
            "to the real values."
        )
    return " ".join(sentences)


def _group(group: IndividualFits) -> str:
    selection = (
        "Each person's log evidence for a theory was −BIC/2. These entered random-effects model "
        "selection, with a flat prior on the theories' frequencies"
        f"{cited([citations.STEPHAN_2009, citations.RIGOUX_2014])}. "
    )
    hierarchy = (
        "Hierarchical estimates are posterior means. Each parameter's probit within its range was "
        "taken as normal over people, with weak priors on its mean and variance, by Gibbs sampling."
    )
    return selection * bool(group.selections) + hierarchy * bool(group.hierarchical)
