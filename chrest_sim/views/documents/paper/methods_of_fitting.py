"""The methods' account of the theories, their parameters, and the stages that fitted them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from chrest_sim.core.model.model_set import SEPARATOR
from chrest_sim.core.model.space import Gene
from chrest_sim.core.names import counted
from chrest_sim.optimiser.local.convergence import AGREEING, FEWEST_RESTARTS
from chrest_sim.optimiser.population.prior import SD_OF_MEANS, VARIANCE
from chrest_sim.optimiser.problem import TOLERANCE_NATS, TOLERANCE_SHARE
from chrest_sim.studies.fitting.record import Procedure
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.studies.results.terms import Terms, TheoryTerms
from chrest_sim.views.documents.paper.citations import citation
from chrest_sim.views.documents.paper.names import (
    bracketed,
    capitalised,
    equations,
    explained,
    fixed_value,
    in_plain_words,
    introduced,
    place,
    quoted,
    terms_of_gene,
    which,
)
from chrest_sim.views.documents.wording import (
    grouped,
    naming,
    parameter,
    sentences,
    span,
    with_and,
)

ALGORITHMS = {
    "ndsga": "an elitist version of a non-dominated sorting genetic algorithm (Lane & Gobet, 2005)",
    "ndsga-2005": "a non-dominated sorting genetic algorithm (Lane & Gobet, 2005)",
    "mendel-dp": "the genetic algorithm Mendel-DP (Ritter, 1991)",
}
CMA_ES = "the covariance matrix adaptation evolution strategy (CMA-ES; Hansen, 2016)"
LOCAL_SEARCHES = {
    "damped Gauss-Newton steps (Marquardt, 1963)": ("sprint for ", "descent for "),
    CMA_ES: ("refined", "attempt for ", "polish for "),
}
"""Each, with how the origins of its models begin in an archive."""
RESTARTS = ("sprint for ", "attempt for ")
NOT_BRED = ("random", "again", "check of ", *(o for own in LOCAL_SEARCHES.values() for o in own))


def theories(searches: Sequence[Procedure], everyone: Sequence[Results], terms: Terms) -> list[str]:
    """Return a paragraph for each theory, and one for those that could not do some task."""
    paragraphs, tasks = [], [task for results in everyone for task in results.tasks]
    for name in searches[0].spaces:
        own, spaces = terms.theory(name), [each.spaces[name] for each in searches]
        effective = {each for task in tasks for each in task.effective.get(name, ())}
        # One that changes no prediction does not count as free.
        genes = [g for each in spaces for g in each.genes if g.parameter in effective or not tasks]
        by_parameter = grouped((gene.parameter.partition(SEPARATOR)[0], gene) for gene in genes)
        free = "; ".join(_free(own, each) for each in by_parameter.values())
        fixed = {k: fixed_value(own, k, v) for space in spaces for k, v in space.fixed.items()}
        label = "" if f"“{name}”" in own.title else f", labelled “{name}” in tables and figures,"
        paragraphs.append(
            f"{capitalised(introduced(own))}{label} had "
            + (
                f"these free parameters, with the ranges first searched: {free}."
                if free
                else "no free parameters."
            )
            + (f" Its fixed values were: {equations(own, fixed)}." if fixed else "")
        )
    unable = (
        f"{capitalised(terms.theory(name).title)} was not fitted to "
        f"{'tasks' if len(own) > 1 else 'task'} {quoted(own)}, which it cannot do."
        for name, own in searches[0].snapshot.skipped.items()
    )
    return [*paragraphs, sentences(*unable)]


def _range(genes: Sequence[Gene]) -> str:
    low, high = min(gene.low for gene in genes), max(gene.high for gene in genes)
    return sentences(f"{parameter(low)} to {parameter(high)}", genes[0].unit)


def _free(theory: TheoryTerms, genes: Sequence[Gene]) -> str:
    """Take all the genes of one parameter."""
    first = genes[0]
    values = f"from {_range(genes)}"
    if first.kind == "weight":
        values = "summing to 1"
    elif first.kind == "choice":
        values = " or ".join(f"“{each}”" for each in first.options)
    elif per := terms_of_gene(theory, first.name).per:
        values = f"one for each {per}, {values}"
    tied = (which(theory, gene.name) for gene in genes if len(gene.places) > 1)
    apart = filter(None, (gene.parameter.partition(SEPARATOR)[2] for gene in genes))
    return (
        f"{explained(theory, first.name)}, {values}"
        + naming(", with one value {}", tied)
        + naming(", separately in {}", (place(theory, each) for each in apart))
    )


def _for_whom(done: Sequence[Iterable[str]], theories: Iterable[str], terms: Terms) -> str:
    """Take the theories that had a stage, in each search. Say nothing if all did in all."""
    counts, parts = Counter(name for own in done for name in set(own)), []
    everything = list(theories)
    for count, names in grouped((counts[n], n) for n in everything if counts[n]).items():
        titles = with_and(terms.theory(name).title for name in names)
        who = [titles] if len(names) < len(everything) else []
        who += [f"{count:,} of the {len(done):,} participants"] if count < len(done) else []
        parts += [f" for {' in '.join(who)}"] if who else []
    return ", and".join(parts)


def _stage(search: Procedure, starts: tuple[str, ...], *, others: bool = False) -> set[str]:
    """Name the theories with models whose origins begin so, or with ``others``."""
    origins = search.origins.items()
    return {name for origin, own in origins if origin.startswith(starts) != others for name in own}


def search(searches: Sequence[Procedure], everyone: Sequence[Results], terms: Terms) -> str:
    """Describe the stages that made any model, in a search or in each person's."""
    first, is_start = searches[0], bool(everyone) and not everyone[0].rests_on_search
    parts = []
    if is_start:
        parts.append("Starting values came from a search that gave all participants one model.")
    if _stage(first, ("random",)):
        parts.append("The search began with parameter sets drawn at random from those ranges.")
    bred = [_stage(each, NOT_BRED, others=True) for each in searches]
    if lengths := [s.last.generation for s, own in zip(searches, bred, strict=True) if own]:
        settings = first.snapshot.algorithm
        sources = citation(*first.snapshot.cited.get("algorithm", {}).get("", ()))
        other = bracketed(f"the algorithm “{settings['name']}”", sources)
        parts.append(
            f"New sets were made{_for_whom(bred, first.spaces, terms)} by "
            f"{ALGORITHMS.get(settings['name'], other)}, in populations of "
            f"{settings['population']:,} over {span(lengths)} generations."
        )
    done = {way: [_stage(s, starts) for s in searches] for way, starts in LOCAL_SEARCHES.items()}
    if ways := [way + _for_whom(own, first.spaces, terms) for way, own in done.items() if any(own)]:
        parts.append(f"Local searches used {'; they also used '.join(ways)}.")
    evaluations = sum(each.last.evaluations for each in searches)
    failures = sum(results.failures for results in everyone)
    failed = f", of which {failures:,} gave no valid fit" if failures and not is_start else ""
    parts.append(f"In all, there were {counted(evaluations, 'evaluation')}{failed}.")
    if is_start:
        return sentences(*parts)
    return sentences(*parts, _widened(searches, terms), _converged(searches, everyone))


def _widened(searches: Sequence[Procedure], terms: Terms) -> str:
    found = grouped(
        ((theory, in_plain_words(gene.name)), (number, gene))
        for number, each in enumerate(searches)
        for theory, genes in each.last.widened.items()
        for gene in genes
    )
    parts = []
    for (theory, name), own in found.items():
        people = len({number for number, _ in own})
        whose = f" for {people:,} of the {len(searches):,} participants" if searches[1:] else ""
        ends = _range([gene for _, gene in own])
        parts.append(f"{name} in {terms.theory(theory).title}{whose} (at its widest, {ends})")
    return naming(
        "Where a fit improved beyond the end of a range, that range was widened: {}.", parts
    )


def tolerance(tasks: Iterable[TaskResult]) -> str:
    sizes = (
        f"{TOLERANCE_NATS:g} in −ln L"
        if task.responses
        else f"{TOLERANCE_SHARE:.0%} of the best fit"
        for task in tasks
    )
    return f"a tolerance of {' or '.join(dict.fromkeys(sizes))}"


def _converged(searches: Sequence[Procedure], everyone: Sequence[Results]) -> str:
    tasks = [task for results in everyone for task in results.tasks if not task.as_populations]
    states = [fit.convergence.verdict for task in tasks for fit in task.theory_fits]
    if not states:
        return ""
    count = states.count("converged")
    if not any(_stage(each, RESTARTS) for each in searches):
        unchecked = "No independent restarts were made, so convergence was not checked."
        return unchecked if count < len(states) else ""
    is_stochastic = not all(model.exact for results in everyone for model in results.models)
    outcome = f"{count:,} of the {len(states):,} fits did"
    if count == len(states):
        outcome = "every fit did" if count > 1 else "it did"
    elif len(states) == 1:
        outcome = "it did not"
    return (
        f"A fit had converged if no better one was possible, or if {AGREEING} of at least "
        f"{FEWEST_RESTARTS} independent restarts ended within {tolerance(tasks)}"
        f"{', plus two standard errors of any simulation' if is_stochastic else ''}; {outcome}."
    )


def simulation(everyone: Sequence[Results], terms: Terms) -> str:
    """Say how the fits with shared parameters were scored, where that took a sample."""
    tasks = [task for task in everyone[0].tasks if not task.as_populations]
    models = (each.best(name, t.name) for each in everyone for t in tasks for name in t.free)
    sizes = grouped((model.theory, model.participants) for model in models if not model.exact)
    if not sizes:
        return ""
    alike = grouped((span(own), terms.theory(name).title) for name, own in sizes.items())
    samples = with_and(f"{size} for {with_and(titles)}" for size, titles in alike.items())
    likelihoods = [task for task in tasks if task.responses]
    return sentences(
        "The best parameters of a stochastic theory were selected on one fresh sample of simulated "
        f"participants, and their fit is reported from another (of {samples}), with jackknife "
        "standard errors.",
        naming(
            "In {}, its likelihood was of each participant's whole sequence of responses.",
            (f"task “{task.name}”" for task in likelihoods if task.whole_sequence),
        ),
        naming(
            "In {}, its likelihood took responses as independent, which can count against it.",
            (f"task “{task.name}”" for task in likelihoods if not task.whole_sequence),
        ),
    )


def populations(search: Procedure, results: Results, terms: Terms) -> str:
    """Describe how the populations were fitted, if any were."""
    tasks = [task for task in results.tasks if task.as_populations]
    if not tasks:
        return ""
    fitted = [
        (
            terms.theory(name).title,
            results.best(name, task.name),
            results.population(name, task.name),
        )
        for task in tasks
        for name in task.free
    ]
    by = (search.snapshot.populations or {}).get("by", {})
    factors = (
        f"{in_plain_words(name)} in {terms.theory(theory).title} by “{column}”"
        for theory, own in by.items()
        for name, column in own.items()
    )
    subject = "each theory" if len(results.searched) > 1 else "the theory"
    if results.rests_on_search:
        subject = f"for {with_and(f'task “{task.name}”' for task in tasks)}, {subject}"
    return sentences(
        f"{capitalised(subject)} was then fitted as a hierarchical model, in which each "
        "participant had their own parameters. These were independent and normally distributed on "
        "transformed scales: about logarithmic for amounts, linear for times and for values that "
        "can be negative, sigmoid for probabilities, and a softmax for weights. On those scales "
        "each range above spanned −2 to 2, and could be exceeded unless it was a limit of the "
        f"theory or had been set for this study. The means had normal priors with an SD of "
        f"{SD_OF_MEANS:g}, or flat ones between two limits. The variances had scaled inverse χ² "
        f"priors with one degree of freedom and a scale of {VARIANCE:g}.",
        naming("A normally distributed difference among levels was added for {}.", factors),
        "The posterior mode of the means and variances was found by Monte Carlo "
        "expectation-maximisation, with adaptive multiple importance sampling (Cornuet et al., "
        "2012). Each participant's marginal likelihood was then estimated from up to "
        f"{max(own.draws for _, _, own in fitted):,} fresh draws of their parameters.",
        naming(
            "A stochastic theory's likelihood at each draw was estimated without bias (Tran et "
            "al., 2013) from simulated participants: {}.",
            (f"{own.participants} for {title}" for title, model, own in fitted if not model.exact),
        ),
        "The 95% confidence intervals are from the variance over participants of the gradient of "
        "their log marginal likelihoods, with Student's t.",
        naming(
            "Under {}, participants were not shown to differ, so the intervals were extended to "
            "cover the profile-likelihood intervals of shared parameters.",
            (title for title, model, own in fitted if own.is_uniform and model.exact),
        ),
    )
