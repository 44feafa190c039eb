"""What fitted populations say: how parameters vary among people, contrasts, and each person."""

from collections.abc import Iterator

from chrest_sim.core.names import counted
from chrest_sim.studies.results.estimates import Contrast, Interval, Population
from chrest_sim.studies.results.results import FittedModel, Results, TaskResult
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table
from chrest_sim.views.documents.parameters import gene_in_words, in_prose, with_interval
from chrest_sim.views.documents.wording import (
    chance_in_words,
    flowing,
    naming,
    number,
    sentences,
    with_and,
)

FEW_EFFECTIVE_DRAWS = 20
MOST_IN_PROSE = 16
KEY = (
    "The centre is the median among people or, for weights, their normalised geometric mean. Round "
    "brackets hold 95% intervals; * is a bound, and 'open' an end that the data do not close."
)


def _fitted(results: Results) -> Iterator[tuple[FittedModel, Population]]:
    for fit in results.entries():
        model = results.best(fit.theory, fit.task)
        if model.population:
            yield model, model.population


def _contrast(each: Contrast) -> str:
    first, second = each.levels
    difference = with_interval(each.difference, Interval(*each.interval))
    return f"{each.parameter}, {each.factor} {second} − {first}: {difference}"


def contrasts_of_leaders(results: Results) -> list[Block]:
    """The user asked for these, so they are part of the answer."""
    tasks = [task.name for task in results.tasks if task.as_populations]
    lines = []
    for task in tasks:
        own = [each for each in results.contrasts if each.task == task]
        first = [each for each in own if each.theory == own[0].theory]
        where = f" on {task}" if len(results.tasks) > 1 else ""
        if first:
            start = f"Contrasts of {first[0].theory}{where}, with 95% intervals:"
            lines.append(Paragraph(flowing(start, map(_contrast, first)), Priority.ANSWER))
    return [*lines]


def _doubts(population: Population) -> Iterator[str]:
    if population.is_uniform and population.spread:
        yield "People are not shown to differ, so the spreads are mostly their prior's."
    if rough := sum(e.effective_draws < FEW_EFFECTIVE_DRAWS for e in population.people.values()):
        yield (
            f"The estimates of {counted(rough, 'participant')} rest on under {FEW_EFFECTIVE_DRAWS} "
            "effective draws, and are rough. More person_draws would steady them."
        )


def details(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for model, population in _fitted(results):
        rows = []
        for gene, value in model.estimates.items():
            centre = with_interval(value, model.intervals.get(gene), "\n")
            if spread := population.spread.get(gene):
                quartiles = " to ".join(number(each, 2) for each in spread.quartiles)
                mean = with_interval(spread.mean, spread.mean_interval, "\n")
                rows.append([gene, centre, number(spread.sd, 2), quartiles, mean])
            else:
                shares = "\n".join(f"{k} {v:.0%}" for k, v in population.shares[gene].items())
                rows.append([gene, centre, "", shares, ""])
        blocks += [
            Heading(f"The population of {model.theory} on {model.goal}"),
            Table(["parameter", "centre", "SD", "quartiles", "mean"], rows),
            sentences(*_doubts(population)),
        ]
    rows = [
        [
            *(each.theory, each.parameter, each.factor),
            *(
                f"{level}: {number(value, 3)}"
                for level, value in zip(each.levels, each.values, strict=True)
            ),
            with_interval(each.difference, Interval(*each.interval), "\n"),
        ]
        for each in results.contrasts
    ]
    header = ["theory", "parameter", "by", "first", "second", "second − first"]
    intro: list[Block] = [Heading("Populations"), KEY] if blocks else []
    return [*intro, *blocks, Heading("Contrasts"), Table(header, rows, labels=3)]


def frequencies(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for task in results.selections:
        best = results.evidence(task).idxmax(axis=1).value_counts()
        shares = sorted((e for e in results.group if e.task == task), key=lambda e: -e.frequency)
        rows = [
            [
                e.theory,
                str(best.get(e.theory, 0)),
                f"{e.frequency:.0%}",
                chance_in_words(e.protected_exceedance),
            ]
            for e in shares
        ]
        blocks += [
            Heading(f"How common each theory is on {task}"),
            "The share is estimated for people like these, by random-effects model selection on "
            "each person's marginal likelihood. P(commonest) is the protected exceedance "
            "probability.",
            Table(["theory", "most likely for", "share of people", "P(commonest)"], rows),
        ]
    return blocks


def each_person(results: Results) -> list[Block]:
    """Return a table of people for each task's leader."""
    blocks: list[Block] = []
    for task in (each for each in results.tasks if each.as_populations):
        people = results.population(task.winner, task.name).people
        evidence, genes = results.evidence(task.name), list(results.winner(task.name).estimates)
        rows = [
            [
                name,
                str(evidence.loc[name].idxmax()),
                *(with_interval(own.estimates[g], None) for g in genes),
            ]
            for name, own in people.items()
        ]
        blocks += [
            Heading(f"Each person's estimates of {task.winner} on {task.name}"),
            "'chrest-sim export --people' writes every theory's, with their intervals.",
            Table(["participant", "most likely", *genes], rows, labels=2),
        ]
    return blocks


def ranking_in_words(results: Results, task: TaskResult) -> str:
    """Return the method and the verdict, for a paper."""
    best, *rivals = results.entries(task.name)
    assert task.weighing is not None
    where = f" on {task.name}" if len(results.tasks) > 1 else ""
    text = (
        f"We fitted {'each theory' if rivals else best.theory} to the {task.responses:,} responses "
        f"of {task.weighing.count:,} participants{where}, with every parameter free to vary among "
        "people."
    )
    if not rivals:
        return f"{text} Its negative log marginal likelihood (−ln L) was {best.fitness:,.1f}."
    behind = with_and(
        f"{each.theory} by {each.difference:,.1f} (SE = {each.difference_se:,.1f})"
        for each in rivals
    )
    text += (
        " Theories were compared by their negative log marginal likelihood (−ln L), plus a penalty "
        f"that approximates leaving each participant out. By that sum, {best.theory} ranked first "
        f"(−ln L = {best.fitness:,.1f}, penalty = {best.cost:,.1f}), ahead of {behind}, with "
        "standard errors paired over participants."
    )
    shares = (each for each in results.group if each.task == task.name)
    commonest = max(shares, key=lambda each: each.frequency)
    tied = task.judged.tied
    # Where no theory beats a constant, that is why none is ruled out.
    unsure = [] if task.beats_constant is False else [n for n in task.level_with if n not in tied]
    return sentences(
        text,
        naming(f"On these data, {best.theory} was not distinguishable from {{}}.", tied),
        naming(
            "Its lead over {} exceeded the 95% margin of error, but by less than the Monte Carlo "
            "fit may have missed, so we draw no conclusion from it.",
            unsure,
        ),
        "By random-effects model selection (Stephan et al., 2009; Rigoux et al., 2014), "
        f"{commonest.theory} had the highest expected frequency, {commonest.frequency:.2f}, with a "
        f"protected exceedance probability of {chance_in_words(commonest.protected_exceedance)}.",
    )


def estimates_in_words(results: Results, task: TaskResult) -> str:
    model, population = results.winner(task.name), results.population(task.winner, task.name)
    items = []
    for gene, text in in_prose(model).items():
        spread = population.spread.get(gene)
        with_sd = f"{text.removesuffix(')')}; SD {number(spread.sd, 2)})" if spread else text
        items.append(f"{gene_in_words(gene)} = {with_sd}")
    verb = "included" if len(items) > MOST_IN_PROSE else "were"
    start = f"Under {model.theory}, the central estimates (95% interval; SD among people)"
    contrasts = (
        f"Under {each.theory}, {gene_in_words(each.parameter)} was {number(each.values[0], 3)} "
        f"for {each.factor} {each.levels[0]} and {number(each.values[1], 3)} for {each.levels[1]}, "
        "a difference of "
        f"{with_interval(each.difference, Interval(*each.interval))}."
        for each in population.contrasts
    )
    return sentences(naming(f"{start} {verb} {{}}.", items[:MOST_IN_PROSE]), *contrasts)


def methods(results: Results) -> str:
    """Describe how the populations were fitted, if any were."""
    tasks = [task.name for task in results.tasks if task.as_populations]
    if not tasks:
        return ""
    fitted = list(_fitted(results))
    draws = " or ".join(f"{n:,}" for n in sorted({each.draws for _, each in fitted}))
    simulated = (f"{each.participants} for {m.theory}" for m, each in fitted if not m.exact)
    factors = (f"{e.parameter} of {e.theory} by {e.factor}" for e in results.contrasts)
    return sentences(
        f"On {with_and(tasks)}, each theory was then fitted as a population. A person's parameters "
        "were independent and normal on transformed scales: about logarithmic for amounts, "
        "S-shaped for probabilities, and a softmax for weights. On those scales the search range "
        "spanned −2 to 2, and could be exceeded up to a legal or stated limit. The means had "
        "normal priors with an SD of 2, or flat ones between two bounds. The variances had scaled "
        "inverse χ² priors with one degree of freedom and a scale of 0.05. "
        "Their posterior mode was found by Monte Carlo expectation-maximisation, with adaptive "
        "multiple importance sampling (Cornuet et al., 2012).",
        naming(
            "A stochastic theory's likelihood at each draw was estimated without bias (Tran et "
            "al., 2013) from simulated participants: {}.",
            simulated,
        ),
        naming("Each person also had a normal difference among levels, for {}.", factors),
        f"Likelihoods were then estimated from up to {draws} fresh draws for each person. 95% "
        "intervals are from the variance of people's gradients, with Student's t.",
        naming(
            "For {}, people were not shown to differ, so they also cover the profile-likelihood "
            "intervals of shared parameters.",
            (model.theory for model, each in fitted if each.is_uniform and model.exact),
        ),
    )
