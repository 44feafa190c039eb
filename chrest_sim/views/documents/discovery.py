"""The document of a discovery: the verdict, the mechanisms in words, and the held-out fits."""

from textwrap import wrap

from chrest_sim.core.names import counted
from chrest_sim.studies.results.discoveries import FOUND, Discovery, HeldOutFit
from chrest_sim.views.documents.adequacy import CEILING, percentage
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table
from chrest_sim.views.documents.paper.citations import cited_in
from chrest_sim.views.documents.paper.methods_of_data import experiments, tasks
from chrest_sim.views.documents.paper.names import introduced, introductions
from chrest_sim.views.documents.wording import (
    estimate,
    flowing,
    grouped,
    naming,
    parameter,
    sentences,
    with_and,
)

FEW_PEOPLE, RIVALS_IN_A_SUMMARY = 15, 2
WORDS_WIDTH, FRONT_WIDTH = 30, 42
WORTH = (
    "Worth is the held-out −ln L that is added when the theory is refitted without a mechanism. "
    "± is a standard error over people."
)
NO_PROOF = "Predicting better does not prove a mechanism. Test it in a new experiment."


def document(found: Discovery) -> list[Block]:
    return [*answer(found), *held_out(found), *front(found), Heading("Methods"), *methods(found)]


def answer(found: Discovery) -> list[Block]:
    leading = [*found.held_out.theories[: 1 + RIVALS_IN_A_SUMMARY], *found.held_out.controls[:1]]
    return [
        Heading(f"A new theory of {found.task} in study {found.study}, with seed {found.seed}"),
        Paragraph(sentences(_verdict(found), _gap(found), _few_people(found)), Priority.ANSWER),
        _fits(found, leading, Priority.ANSWER),
        Heading("Its mechanisms" if found.discovered else "What the search chose"),
        _mechanisms(found),
        Paragraph(WORTH if any(each.se for each in found.worth) else "", Priority.CAVEAT),
        Paragraph(NO_PROOF if found.discovered else "", Priority.ANSWER),
        Paragraph(_left_out(found), Priority.CAVEAT),
        Paragraph(_others(found), Priority.SUPPORT),
        Paragraph(_values(found), Priority.SUPPORT),
    ]


def _verdict(found: Discovery) -> str:
    test = found.held_out
    people = counted(len(test.people), "held-out participant")
    nearest = min((test.fit(test.rival), *test.controls), key=lambda each: each.difference)
    if found.discovered:
        return f"Discovered: it predicts {people} better than every rival."
    if found.same_as:
        return f"Nothing new was discovered: the search chose only mechanisms of {found.same_as}."
    if test.fit(FOUND).fitness > test.constant:
        reason = "no better than a constant"
    elif test.fit(test.rival).difference <= 0:
        reason = f"no better than {test.rival}"
    elif nearest.difference <= 0:
        reason = f"no better than {nearest.theory}"
    else:
        reason = "better than its rivals, but not clearly so"
    return f"Nothing was discovered: the theory that was found predicts {people} {reason}."


def _gap(found: Discovery) -> str:
    test = found.held_out
    if test.gap_closed is None or test.gap_closed_se is None:
        return f"A flexible predictor, the ceiling, is not clearly better than {test.rival}."
    share = f"{test.gap_closed:z.0%} ± {test.gap_closed_se:.0%}"
    return f"It closes {share} of the gap from {test.rival} to a flexible predictor, the ceiling."


def _few_people(found: Discovery) -> str:
    is_few = len(found.held_out.people) < FEW_PEOPLE and not found.discovered
    return "These are too few people to show any but a large gain." if is_few else ""


def _fits(found: Discovery, fits: list[HeldOutFit], priority: Priority) -> Table:
    test, rows = found.held_out, []
    for each in fits:
        above = "" if each.theory == FOUND else estimate(each.difference, each.difference_se)
        rows.append([each.theory, f"{each.fitness:,.0f}", above, percentage(each.share)])
    has_shares = fits[0].share is not None
    rows.append(["ceiling", f"{test.ceiling:,.0f}", "", "100%" if has_shares else ""])
    rows.append(["best constant", f"{test.constant:,.0f}", "", "0%" if has_shares else ""])
    return Table(["theory", "held-out −ln L", "above found", "way to the ceiling"], rows, priority)


def _mechanisms(found: Discovery) -> Table:
    rows = [
        [
            each.mechanism,
            "\n".join(wrap(each.words, WORDS_WIDTH)),
            "" if each.cost is None else f"{each.cost:z.2f} ± {each.se:.2f}",
            "yes" if each.second_seed else "no",
        ]
        for each in found.worth
    ]
    return Table(
        ["mechanism", "people", "worth per\n100 trials", "second\nseed"],
        rows,
        Priority.ANSWER,
        labels=2,
    )


def _left_out(found: Discovery) -> str:
    reasons = grouped((why, name) for name, why in found.left_out.items())
    return sentences(
        *(f"Not tried, as {why}: {with_and(names)}." for why, names in reasons.items())
    )


def _others(found: Discovery) -> str:
    others = (name for name in found.second_seed if name not in (*found.mechanisms, *found.pruned))
    return sentences(
        naming("Pruned once people were allowed to differ: {}.", found.pruned),
        naming("Only the second seed chose {}.", others),
    )


def _values(found: Discovery) -> str:
    values = (f"{name} {parameter(value)}" for name, value in found.parameters.items())
    return flowing("The typical person:", values)


def held_out(found: Discovery) -> list[Block]:
    test = found.held_out
    errors = (f"{each.se:.1f} for {each.theory}" for each in test.theories)
    return [
        Heading("Every theory on the held-out people"),
        f"Each is a population that was fitted to the other {found.searched_people} participants, "
        f"and predicts these {test.trials:,} responses. {CEILING}",
        _fits(found, [*test.theories, *test.controls], Priority.DETAIL),
        sentences(
            f"The Monte Carlo errors are {with_and(errors)}.",
            naming("Too far behind with shared parameters to be fitted: {}.", found.far_behind),
        ),
    ]


def front(found: Discovery) -> list[Block]:
    rows = [
        [
            "\n".join(wrap(", ".join(each.mechanisms), FRONT_WIDTH)),
            str(each.parameters),
            f"{each.search_fitness:,.0f}",
            f"{each.held_out_fitness:,.0f}",
        ]
        for each in found.front
    ]
    return [
        Heading("The Pareto front"),
        f"Of the {found.theories_tried:,} theories tried, these fitted better than any with fewer "
        "parameters. Here all people share one model. The search's own scores are of "
        f"{found.sampled_trials:,} responses, and are no results.",
        Table(["mechanisms", "parameters", "search's\n−ln L", "held-out\n−ln L"], rows),
    ]


def methods(found: Discovery) -> list[Block]:
    """Return the paragraphs, and then the works that they cite."""
    test, terms = found.held_out, found.terms
    rivals = [terms.theory(each.theory) for each in test.theories if each.theory != FOUND]
    mechanisms = with_and(f"{each.words} (“{each.mechanism}”)" for each in found.worth)
    data = []
    if found.snapshot:
        data = [*experiments([found.snapshot], terms), tasks([found.snapshot], terms)]
    search = (
        f"The participants were divided at random, within conditions, into {found.searched_people} "
        f"whose data were searched and {len(test.people)} who were held out. A non-dominated "
        f"sorting genetic algorithm (Lane & Gobet, 2005) tried {found.theories_tried:,} "
        f"combinations of mechanisms in {counted(found.generations, 'generation')}, on "
        f"{found.sampled_trials:,} of the searched responses, minimising −ln L and the number of "
        "parameters. We chose the smallest theory whose Bayesian information criterion lay within "
        "one standard error of the best, and removed any mechanism that added too little once its "
        "parameters could differ among participants. "
        f"By the theory that remained, people {mechanisms}."
    )
    comparison = sentences(
        f"It was compared with {introductions(rivals)}.",
        naming(
            "With shared parameters, {} fitted too poorly to be included.",
            (introduced(terms.theory(name)) for name in found.far_behind),
        ),
        "Each theory was fitted to the searched participants as a hierarchical model, and scored "
        "by the marginal likelihood of the held-out ones. To count as a discovery, the new one had "
        "to lead every rival by more than the 95% margin of error, paired over participants.",
        naming("It also had to lead {}.", (_control(found, each.theory) for each in test.controls)),
    )
    paragraphs = [*data, search, comparison]
    known = found.snapshot.references if found.snapshot else ()
    return [*paragraphs, *cited_in(" ".join(paragraphs), known)]


def _control(found: Discovery, name: str) -> str:
    """One is a mixture of the rivals. The other is named after a rival."""
    rival, _, how = name.rpartition(", ")
    return f"{found.terms.theory(rival).title} with parameters drawn {how}" if rival else name
