"""The results of a search as paragraphs for a paper. Each can be read without the methods."""

from collections.abc import Mapping, Sequence

import attrs

from chrest_sim.core.names import counted
from chrest_sim.studies.results.analyses import CrossValidation
from chrest_sim.studies.results.estimates import Interval
from chrest_sim.studies.results.groups import GroupShare
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.studies.results.terms import Terms, TheoryTerms
from chrest_sim.views.documents import adequacy, parameters, verdict
from chrest_sim.views.documents.paper.citations import GROUP_SELECTION
from chrest_sim.views.documents.paper.names import (
    bracketed,
    capitalised,
    equations,
    explained,
    fitness_in_full,
    in_plain_words,
    introductions,
    terms_of_gene,
    which,
)
from chrest_sim.views.documents.wording import (
    chance_in_words,
    decimals,
    fitness_name,
    has_error,
    naming,
    number,
    sentences,
    with_and,
)

MOST_ESTIMATES, MOST_RIVALS = 16, 5
BIC = "Bayesian information criterion (BIC)"
CRITERIA = {
    "fit": "{} alone, with no penalty for free parameters",
    "BIC": "{} plus a penalty of k ln(n)/2 for k free parameters and n responses, which is half "
    "the Bayesian information criterion",
    "expected fit": "{} plus a penalty for optimism, a bootstrap estimate of what free parameters "
    "gain by fitting noise",
    "marginal likelihood": "their negative log marginal likelihood ({}) plus a penalty that "
    "approximates leave-one-participant-out cross-validation",
}
CONSTANTS = {
    "constant choice": "fixed response probabilities",
    "constant accuracy": "a fixed accuracy",
    "each person's constant choice": "fixed response probabilities for each participant",
    "constant rating": "one mean rating with noise",
    "each person's constant rating": "a mean rating with noise for each participant",
}


def criterion(tasks: Sequence[TaskResult]) -> str:
    """Define what theories were compared by, on tasks that were judged alike."""
    return CRITERIA[tasks[0].judged_by].format(fitness_name(*tasks))


def interval_method(task: TaskResult, resamples: int | None = None) -> str:
    """Name the method of the intervals of shared parameters."""
    by_people = task.weighing is not None and task.weighing.unit == "people"
    if not task.responses:
        count = f"{resamples:,} " if resamples else ""
        return f"refitting {count}resamples of the {'participants' if by_people else 'responses'}"
    return "profile likelihood" + (
        ", adjusted for clustering by participant" if by_people and task.baselines else ""
    )


def of_search(results: Results, task: TaskResult) -> str:
    """Return what was fitted, how well and how surely, and with which estimates."""
    sample = f"{task.responses:,} responses" if task.responses else ""
    if task.weighing and task.weighing.unit == "people":
        sample = " of ".join(filter(None, [sample, counted(task.weighing.count, "participant")]))
    how = f"by minimising {fitness_in_full(task.fitness_function)}"
    if task.as_populations:
        how = "hierarchically, with every free parameter varying among participants"
    elif task.weighing and task.weighing.unit == "people":
        how += " with one set of parameters for all participants"
    return sentences(
        _opening(results, task, sample, how),
        _ranking(results, task) if len(task.free) > 1 else "",
        _commonest([each for each in results.group if each.task == task.name], results.terms),
        _fit(results, task),
        _adequacy(results, task),
        _estimates(results, task),
        _contrasts(results, task),
        *(_held_out(results, task, each) for each in results.cross_validations),
        verdict.provisional(results),
    )


def _opening(results: Results, task: TaskResult, sample: str, how: str) -> str:
    """A theory is introduced in the first paragraph that names it."""
    terms, own = results.terms, results.terms.task(task.name)
    earlier = results.tasks[: [each.name for each in results.tasks].index(task.name)]
    theories = list(map(terms.theory, task.free))
    named = with_and(each.title for each in theories)
    if not task.free.keys() <= {name for each in earlier for name in each.free}:
        named = introductions(theories)
    data = bracketed(own.data, sample, f"task “{task.name}”" if len(results.tasks) > 1 else "")
    if task.fitness_function == "mean":
        return f"We sought the parameters of {named} that minimise {data}."
    source = f" The data are from {own.source}." if own.source else ""
    return f"We fitted {named} to {data}, {how}.{source}"


def _shown(task: TaskResult, value: float, se: float | None = 0.0, label: str = "SE") -> str:
    """Show a fitness or a difference, to the second digit of any error but for a likelihood."""
    if not (se and has_error(value, se)):
        return f"{value:,.1f}" if task.responses else sentences(number(value), task.unit)
    places = 1 if task.responses else decimals(se, 2)
    value_text = sentences(f"{value:,.{places}f}", "" if task.responses else task.unit)
    return f"{value_text} ({label} = {se:,.{places}f})" if round(se, places) else value_text


def _ranking(results: Results, task: TaskResult) -> str:
    best, *rivals = results.entries(task.name)
    title = {name: results.terms.theory(name).title for name in task.free}
    judged = bracketed(criterion([task]), "BIC" if task.judged_by == "BIC" else "")
    behind = [
        f"{title[each.theory]} by {_shown(task, each.difference, each.difference_se)}"
        for each in rivals[:MOST_RIVALS]
    ]
    if further := len(rivals[MOST_RIVALS:]):
        behind.append(f"{counted(further, 'other theory', 'other theories')} by more")
    errors = ""
    if task.weighing:
        sample = verdict.sample(task.weighing).replace("people", "participants")
        errors = f", with standard errors paired over {sample}"
    elif any(has_error(each.difference, each.difference_se) for each in rivals):
        errors = ", with the standard errors of the simulation"
    return sentences(
        f"Theories were compared by {judged}.",
        f"{capitalised(title[best.theory])} ranked first, ahead of {with_and(behind)}{errors}.",
        "Every rival predicted just one value." if results.has_constant_rivals(task.name) else "",
        _conclusion(task, title),
    )


def _conclusion(task: TaskResult, title: Mapping[str, str]) -> str:
    if task.beats_constant is False:
        return "No theory fitted clearly better than a constant prediction, so none is favoured."
    if not task.level_with:
        return (
            f"{'Every' if len(title) > 2 else 'That'} lead exceeded its 95% margin of error."
            if task.weighing
            else "Whether that order would hold for other participants could not be tested."
        )
    # Until the search has converged, even a tie may not last.
    tied = () if verdict.sureness(task) == "unfinished" else task.judged.tied
    rivals = " or from ".join(title[name] for name in tied)
    return sentences(
        f"On these data, {title[task.winner]} was not distinguishable from {rivals}, as "
        "its lead did not exceed the 95% margin of error by more than a small tolerance."
        if tied
        else "",
        naming(
            "We do not rule out {}, as the optimiser may have missed a better fit.",
            (title[name] for name in task.level_with if name not in tied),
        ),
    )


def _commonest(shares: Sequence[GroupShare], terms: Terms) -> str:
    if not shares:
        return ""
    best = max(shares, key=lambda each: each.frequency)
    return (
        f"By {GROUP_SELECTION}, {terms.theory(best.theory).title} had the highest expected "
        f"frequency among participants, {best.frequency:.2f}, with a protected exceedance "
        f"probability of {chance_in_words(best.protected_exceedance)}."
    )


def _held_out(results: Results, task: TaskResult, found: CrossValidation) -> str:
    if not (found.sound and task.name in found.fitness):
        return ""
    values, title = found.fitness[task.name], {n: results.terms.theory(n).title for n in task.free}
    scored = sorted((value, name) for name, value in values.items() if value is not None)
    items: list[str] = []
    for value, name in scored:
        text = _shown(task, value) + (f" for {title[name]}" if len(values) > 1 else "")
        if items:
            above = _shown(task, value - scored[0][0], found.se[task.name][name])
            text += f" (higher by {above.replace(' (', ', ').removesuffix(')')})"
        items.append(text)
    shared = ", with one set of parameters for all" if task.as_populations else ""
    start = f"In {found.folds[task.name]}-fold cross-validation over {found.over}{shared}"
    failed = (title[name] for name, value in values.items() if value is None)
    _, *level = found.best[task.name]
    outcome = naming("That did not rule out {}.", (title[name] for name in level))
    return sentences(
        f"{start}, the held-out {fitness_name(task)} was {with_and(items or ['not finite'])}.",
        naming("It was not finite for {}.", failed) if items else "",
        (outcome or "That ruled out every rival.") if len(scored) > 1 else "",
    )


def _fit(results: Results, task: TaskResult) -> str:
    """Name the best theory, which the sentences after this one call "it"."""
    best, name, has_rivals = task.judged.best, fitness_name(task), len(task.free) > 1
    start = f"{name} ="
    if task.as_populations and not has_rivals:
        start = f"a negative log marginal likelihood ({name}) of"
    parts = [f"{start} {_shown(task, best.fitness, best.se, 'Monte Carlo SE')}"]
    if not task.as_populations:
        parts.append(counted(best.free_parameters, "free parameter"))
    if best.cost and has_rivals:
        parts.append(f"a penalty of {_shown(task, best.cost)}")
    if best.bic is not None and not task.as_populations:
        parts.append(f"a {'BIC' if has_rivals else BIC} of {best.bic:,.1f}")
    baselines = [] if task.chance is None else [f"{_shown(task, task.chance)} for random guessing"]
    if constants := [(v, CONSTANTS[k]) for k, v in task.baselines.items() if k in CONSTANTS]:
        baselines.append(f"{_shown(task, min(constants)[0])} for {min(constants)[1]}")
    elif task.constant is not None:
        baselines.append(f"{_shown(task, task.constant)} for the best constant prediction")
    against = naming(f"; for comparison, {name} was {{}}", baselines)
    return f"{capitalised(results.terms.theory(best.theory).title)} had {with_and(parts)}{against}."


def _adequacy(results: Results, task: TaskResult) -> str:
    best, parts = task.judged.best, []
    if (pseudo_r2 := task.pseudo_r2(best)) is not None:
        parts.append(f"Its pseudo-R² (McFadden's) was {pseudo_r2:z.2f}.")
    if task.beats_constant is False and len(task.free) == 1:
        parts.append("It did not fit clearly better than a constant prediction.")
    if share := adequacy.percentage(results.share_of_ceiling(best)):
        parts.append(
            f"It got {share} of the way from the best constant prediction to a flexible predictor "
            f"without a theory, whose held-out −ln L was {results.ceilings[task.name]:,.1f}."
        )
    if best.check:
        parts.append(adequacy.check_in_words(best.check, is_simulated=bool(task.responses)))
    for each in results.shuffles:
        if (each.task, each.theory) == (task.name, task.winner):
            rough = ", by refits that fell short of the search" if each.fall_short else ""
            parts.append(
                f"When the observed values were shuffled among the items, it fitted {each.as_good} "
                f"of {len(each.shuffled)} shuffles as well as the real data{rough}."
            )
    return sentences(*parts)


def _with_interval(value: float | str, interval: Interval | None, unit: str, more: str = "") -> str:
    text, low, high = parameters.interval_parts(value, interval)
    ends = ""
    if interval and not isinstance(value, str):
        low, high = (end.replace("*", " [a bound]") for end in (low, high))
        ends = f"{low} to {high}"
        if interval.low is None:
            ends = "not determined" if interval.high is None else f"{high} or less"
        elif interval.high is None:
            ends = f"{low} or more"
    text = f"“{text}”" if isinstance(value, str) else sentences(text, unit)
    return bracketed(text, ", ".join(filter(None, [ends, more])))


def _listed(theory: TheoryTerms, values: Mapping[str, str], start: str) -> str:
    if not values:
        return ""
    first = list(values.items())[:MOST_ESTIMATES]
    shown = equations(theory, {gene: sentences(text, which(theory, gene)) for gene, text in first})
    return f"{start} {'included' if len(values) > MOST_ESTIMATES else 'were'}: {shown}."


def _estimates(results: Results, task: TaskResult) -> str:
    model, averaged = parameters.with_typical_values(results.winner(task.name))
    fit = task.judged.best
    theory, population = results.terms.theory(model.theory), model.population
    spread = population.spread if population and not population.is_uniform else {}
    values = {
        gene: _with_interval(
            model.estimates[gene],
            model.intervals.get(gene),
            terms_of_gene(theory, gene).unit,
            f"SD = {number(spread[gene].sd, 2)}" if gene in spread else "",
        )
        for gene in parameters.without_complements(model)
    }
    start = "Its estimates"
    if population:
        also = " and SDs among participants" if spread else ""
        start += f" for the typical participant (with 95% confidence intervals{also})"
    elif model.intervals:
        start += f" (with 95% confidence intervals by {interval_method(task)})"
    parts = [_listed(theory, values, start)]
    means = "Participants differed so much in {} that no one set was typical, so those are means."
    parts.append(naming(means, map(in_plain_words, averaged)))
    if values and population and population.is_uniform:
        parts.append("Participants were not shown to differ in these.")
    if values and model.no_intervals:
        bounded = (sentences(in_plain_words(g), which(theory, g)) for g in model.at_bounds)
        parts.append(capitalised(naming("{} lay at or near a bound of the search.", bounded)))
        parts.append(f"There are no intervals, as {model.no_intervals}.")
    if fit.convergence.verdict != "converged" and "converged" not in model.no_intervals:
        parts.append("This fit had not converged.")
    if task.weighing and task.weighing.assumed and model.intervals:
        parts.append(f"The intervals rest on {verdict.sample(task.weighing)}.")
    return sentences(*parts)


def _contrasts(results: Results, task: TaskResult) -> str:
    parts = []
    for each in (contrast for contrast in results.contrasts if contrast.task == task.name):
        theory, gene = results.terms.theory(each.theory), each.parameter
        name = in_plain_words(gene) if each.theory == task.winner else explained(theory, gene)
        unit = terms_of_gene(theory, gene).unit
        difference, low, high = parameters.interval_parts(each.difference, Interval(*each.interval))
        places = len(difference.partition(".")[2])
        first, second = (sentences(f"{value:,.{places}f}", unit) for value in each.values)
        parts.append(
            f"Under {theory.title}, {sentences(name, which(theory, gene))} was {first} where "
            f"“{each.factor}” was “{each.levels[0]}” and {second} where it was “{each.levels[1]}”, "
            f"a difference of {sentences(difference, unit)} "
            f"(95% confidence interval {low} to {high})."
        )
    return sentences(*parts)


def of_group(found: IndividualFits, task: TaskResult) -> str:
    """Return the same for people who were fitted apart."""
    everyone = list(found.results.values())
    responses = sum(each.task(task.name).responses or 0 for each in everyone)
    how = (
        f"separately for each of {counted(len(everyone), 'participant')}, by minimising "
        f"{fitness_in_full(task.fitness_function)}"
    )
    shares = [each for each in found.group if each.task == task.name]
    theory = found.ranking(task.name)[0]
    return sentences(
        _opening(
            attrs.evolve(found.first, terms=found.terms),
            task,
            f"{responses:,} responses" if responses else "",
            how,
        ),
        _head_count(found, task) if len(task.free) > 1 else "",
        _totals(found, task),
        _commonest(shares, found.terms),
        _summed_held_out(found, task),
        _checks(found, task, theory),
        _medians(found, task, theory),
    )


def _head_count(found: IndividualFits, task: TaskResult) -> str:
    heads = found.head_count(task.name, by_bic=bool(task.responses))
    title = {name: found.terms.theory(name).title for name in found.ranking(task.name)}
    judged, clear = BIC if task.responses else fitness_name(task), found.clear_wins(task.name)
    won = (f"{title[n]} for {counted(heads.won[n], 'participant')}" for n in title if heads.won[n])
    ahead = (f"{title[n]} led for {heads.ahead_so_far[n]}" for n in title if heads.ahead_so_far[n])
    parts = [
        naming(f"The {judged} favoured {{}}.", won) or f"The {judged} was decisive for nobody.",
        naming(
            "Of those undecided, {}, but the optimiser may have missed a rival's best fit.", ahead
        ),
    ]
    if heads.tied:
        parts.append(f"For {counted(heads.tied, 'participant')}, the best were all but tied.")
    if task.weighing:
        parts.append(
            f"For {sum(clear.values()):,} of the {len(found.results):,}, one theory led by more "
            "than the 95% margin of error of their own responses."
        )
    return sentences(*parts)


def _totals(found: IndividualFits, task: TaskResult) -> str:
    best, *rivals = found.totals(task.name)
    if not rivals:
        bic = f", and the {BIC} {best.bic:,.1f}" if best.bic else ""
        return (
            f"Summed over participants, {fitness_name(task)} was {_shown(task, best.fitness)}{bic}."
        )
    sums = with_and(
        f"{_shown(task, each.fitness if each.bic is None else each.bic)} for "
        f"{found.terms.theory(each.theory).title}"
        for each in [best, *rivals[:MOST_RIVALS]]
    )
    text = f"Summed over participants, {'BIC' if task.responses else fitness_name(task)} was {sums}"
    if not task.responses or len(found.results) < 2:
        return f"{text}."
    # Fitness plus penalty is half the BIC.
    difference, se = (
        2 * each for each in found.difference(task.name, rivals[0].theory, best.theory)
    )
    lead = _shown(task, difference, se, "paired SE")
    return f"{text}; the {'first two' if rivals[1:] else 'two'} differed by {lead}."


def _summed_held_out(found: IndividualFits, task: TaskResult) -> str:
    sums = []
    for theory in found.ranking(task.name):
        fits = (each.explanation(theory, task.name) for each in found.results.values())
        values = [fit.held_out.get("items") for fit in fits if fit.held_out]
        if len(values) == len(found.results):
            total = "not finite" if None in values else _shown(task, sum(filter(None, values)))
            sums.append(f"{total} for {found.terms.theory(theory).title}")
    start = f"In cross-validation over items, the summed held-out {fitness_name(task)}"
    return naming(f"{start} was {{}}.", sums)


def _checks(found: IndividualFits, task: TaskResult, theory: str) -> str:
    fits = (each.explanation(theory, task.name) for each in found.results.values())
    passed = [fit.check.is_passed for fit in fits if fit.check]
    if not passed:
        return ""
    subject = (
        "In a predictive check, data simulated from" if task.responses else "The predictions of"
    )
    return (
        f"{subject} {found.terms.theory(theory).title} differed reliably (p ≤ .05) from the data "
        f"of {passed.count(False):,} of the {counted(len(passed), 'participant')}."
    )


def _medians(found: IndividualFits, task: TaskResult, name: str) -> str:
    theory, values = found.terms.theory(name), {}
    for gene, (median, low, high) in found.quartiles(name, task.name).items():
        unit = terms_of_gene(theory, gene).unit
        values[gene] = (
            f"{sentences(number(median, 2), unit)} ({number(low, 2)} to {number(high, 2)})"
        )
    start = f"Under {theory.title}, the median estimates (with interquartile ranges)"
    return _listed(theory, values, start)
