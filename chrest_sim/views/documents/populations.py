"""What fitted populations say: how parameters vary among people, contrasts, and each person."""

from collections.abc import Iterator

from chrest_sim.core.names import counted
from chrest_sim.studies.results.estimates import Contrast, Interval, Population
from chrest_sim.studies.results.results import FittedModel, Results
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table
from chrest_sim.views.documents.parameters import with_interval
from chrest_sim.views.documents.wording import (
    chance_in_words,
    flowing,
    number,
    sentences,
)

FEW_EFFECTIVE_DRAWS = 20
KEY = (
    "The centre is the median among people or, for weights, their normalised geometric mean. Round "
    "brackets hold 95% intervals; * marks a bound, and 'open' an undetermined end."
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
                str(evidence.loc[name].idxmax()) if len(task.free) > 1 else "",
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
