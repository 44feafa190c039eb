"""How the theories rank, and how sure that is. Every view takes its words for this from here.

The quantity that is judged is fitness plus any complexity penalty, in the fitness's own units.
"""

import math
from collections.abc import Iterable, Sequence

from chrest_sim.core.names import listed
from chrest_sim.studies.results.analyses import CrossValidation, Shuffles
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.studies.results.verdicts import TheoryFit, Weighing, compare_by
from chrest_sim.views.documents import adequacy
from chrest_sim.views.documents.blocks import Block, Heading, Paragraph, Priority, Table, paragraphs
from chrest_sim.views.documents.wording import (
    decimals,
    estimate,
    fitness_name,
    grouped,
    has_error,
    naming,
    number,
    parameter,
    sentences,
    task_label,
    with_and,
)

CRITERIA = {
    "fit": "{} alone, with no penalty for free parameters",
    "BIC": "{} plus a complexity penalty of k ln(n)/2, for k free parameters and n responses, "
    "which makes half the Bayesian information criterion, BIC",
    "expected fit": "{} corrected for optimism: its complexity penalty is a bootstrap estimate of "
    "what free parameters gain by fitting noise",
    "marginal likelihood": "the marginal {} of a population of people who differ, plus a penalty "
    "that approximates leaving each person out",
}
CONCLUSIONS = {
    "clear": "New participants are unlikely to reverse the lead.",
    "n unknown": "The sample size is unknown, so other people might reverse the lead.",
    "undecided": "On these data, {leader} is not distinguishable from {rivals}.",
    "unfinished": "The search has not converged, so {rivals} cannot yet be ruled out.",
    "no fit": "No theory beats guessing or one constant, so the ranking shows nothing.",
}
TIED = 1e-4
"""Fitnesses that differ by less than this share are printed alike."""
STARS = (
    "* marks the lowest, and any about as low. Unlike the verdict, it ignores what other people or "
    "a longer search might give."
)
HELD_OUT = "Held-out {over} were predicted by fits to the rest, in {folds} folds."
HELD_OUT_DIFFERENCES = (
    "Brackets hold a theory's difference from the best there, ± its paired error. A theory is not "
    "ruled out within that error's 95% interval, or if its refits were cut short or limited by a "
    "bound."
)
UNSOUND = (
    "This archive's cross-validation is unsound: its folds shared a population, so held-out data "
    "leaked into the fits. --cross-validate {over} does it again."
)
SHUFFLED = (
    "Each theory was refitted to the human values shuffled among the items. The more shuffles it "
    "fits as well as the real values, the less its fit shows. A count is rough if the refits "
    "seldom found a fit as good as the search's."
)


def judged(*tasks: TaskResult) -> str:
    """Name the quantity by which theories are ranked on these tasks."""
    is_mixed = len({task.fitness_function for task in tasks}) > 1
    name = "fitness" if is_mixed else fitness_name(*tasks)
    return f"{name} + penalty" if any(task.weighing for task in tasks) else name


def sureness(task: TaskResult) -> str:
    is_unfinished = task.judged.is_unfinished and not task.as_populations
    if task.beats_constant is False:
        return "no fit"
    if not task.level_with:
        return "clear" if task.weighing else "n unknown"
    return "unfinished" if is_unfinished else "undecided"


def _conclusion(task: TaskResult) -> str:
    return CONCLUSIONS[sureness(task)].format(leader=task.winner, rivals=with_and(task.level_with))


def sample(weighing: Weighing) -> str:
    size = f"{weighing.count:,} {weighing.unit}"
    return f"an assumed {size}" if weighing.assumed else size


def assumed(tasks: Iterable[TaskResult]) -> str:
    """Say which sample sizes come from no source, if any."""
    sizes = grouped(
        (sample(t.weighing), t.name) for t in tasks if t.weighing and t.weighing.assumed
    )
    parts = "; ".join(f"{size} for {with_and(names)}" for size, names in sizes.items())
    return f"Verdicts and intervals rest on sizes that no source gives: {parts}." if parts else ""


def may_yet_beat_constant(task: TaskResult) -> list[str]:
    """Where no theory beats a constant, name those that a longer search might improve."""
    if task.beats_constant is not False or task.as_populations:
        return []
    return [each.theory for each in task.theory_fits if not each.convergence.has_little_to_gain]


def advice(results: Results, task: TaskResult) -> str:
    """Say what might decide a task, unless it has a sole winner."""
    if task.beats_constant is False:
        longer = naming("A better fit may still be found for {}.", may_yet_beat_constant(task))
        return (
            sentences(longer, cure(results)) if longer else "Check the data, or try other theories."
        )
    if not task.level_with:
        return ""
    if task.as_populations and not task.judged.tied:
        return "The Monte Carlo error leaves that open. Raise person_draws, and name a new archive."
    known = {theory: results.explanation(theory, task.name) for theory in task.leaders}
    remedies = [
        naming(
            f"The fit of {theory} is limited by a bound that the study sets ({{}}). Widen that "
            "range, and name a new archive.",
            (f"{name} at {parameter(end)}" for name, end in each.held_back.items()),
        )
        for theory, each in known.items()
    ]
    if sureness(task) == "unfinished":
        unsure = [name for name, each in known.items() if each.convergence.verdict != "converged"]
        remedies.append(f"A better fit may still be found for {with_and(unsure)}. {cure(results)}")
    if any(remedies):
        return sentences(*remedies)
    if task.weighing and results.entries(task.name)[1].difference > task.allowance:
        return "New participants could reverse the lead. 'chrest-sim plan' says how many it takes."
    alike = "They fit alike, and more search will not separate them."
    if task.as_populations or all(results.best(theory).exact for theory in known):
        return f"{alike} That takes other data."
    return f"{alike} More fresh_participants and refine_participants may, or else other data."


def cure(results: Results) -> str:
    if not results.complete:
        return "Repeat the optimise command to go on."
    if not results.makes_attempts:
        return "Only ndsga with refinement makes the restarts that show convergence, so run that."
    return f"Give more --generations than {results.generations:,}."


def provisional(results: Results) -> str:
    if results.complete:
        return ""
    text = "These results are provisional, as the run has not finished."
    if any(task.judged_by == "expected fit" for task in results.tasks):
        text += " Until it does, the penalties are approximated by Mallows's Cp."
    if any(t.responses and t.weighing and t.weighing.unit == "people" for t in results.tasks):
        text += " All people share their parameters in them."
    return text


def sum_cells(entry: TheoryFit) -> list[str]:
    """Return the fitness and, to as many places, any penalty and their sum."""
    fitness, total = estimate(entry.fitness, entry.se), entry.penalised
    if entry.cost is None:
        return [fitness, "", ""]
    places = decimals(entry.se, 2) if has_error(entry.fitness, entry.se) else decimals(total, 4)
    return [fitness, f"{entry.cost:,.{places}f}", f"{total:,.{places}f}"]


def information_cells(entry: TheoryFit, rivals: Sequence[TheoryFit], tolerance: float) -> list[str]:
    """Return the count of free parameters and, for a likelihood, AIC and BIC."""
    cells = [str(entry.free_parameters)]
    for name, value in (("aic", entry.aic), ("bic", entry.bic)):
        if value is None:
            cells.append("")
            continue
        found = compare_by(name, rivals, tolerance)
        is_lowest = len(rivals) > 1 and entry.theory in (found.best.theory, *found.tied)
        cells.append(f"* {value:,.1f}" if is_lowest else f"{value:,.1f}")
    return cells


def answer(results: Results) -> list[Block]:
    """For one task, this ranks every theory. For several, it has a line for each task."""
    tasks, has_rivals = results.tasks, len(results.searched) > 1
    question, unexplained = "Which theory does best", "No theory beats guessing or one constant"
    if not has_rivals:
        question = f"How well {tasks[0].winner} does"
        unexplained = f"{tasks[0].winner} does not beat guessing or one constant"
    if len(tasks) == 1:
        notes = _key(results), assumed(tasks), advice(results, tasks[0])
        title = unexplained if tasks[0].beats_constant is False else question
        return [
            Heading(f"{title} on {task_label(tasks[0])}, with seed {results.seed}"),
            Paragraph(
                sentences(_lead(tasks[0], has_rivals), provisional(results)), Priority.ANSWER
            ),
            *_ranking(results, tasks[0], Priority.ANSWER),
            *adequacy.caveats(results),
            *paragraphs(notes, Priority.CAVEAT),
        ]
    states = {sureness(task) for task in tasks if len(task.free) > 1}
    meanings = (
        f"{state}: {text.format(leader='the leader', rivals='a rival')}"
        for state, text in CONCLUSIONS.items()
        if state in states
    )
    undecided = grouped(
        ((with_and(sorted(task.leaders)), advice(results, task)), task.name)
        for task in tasks
        if task.level_with
    )
    unbeaten = (task.name for task in tasks if task.beats_constant is False)
    inadequate = (t.name for t in tasks if t.adequate is False and t.beats_constant is not False)
    subject = "the leader is the best of these, but" if has_rivals else "it"
    missing = naming(f"On {{}}, {subject} misses the data.", inadequate)
    return [
        Paragraph(naming(f"{unexplained} on {{}}.", unbeaten), Priority.ANSWER),
        Heading(f"{question} in study {results.study}, with seed {results.seed}"),
        Paragraph(sentences(provisional(results), missing), Priority.ANSWER),
        _leaders(results),
        *paragraphs([_key(results), *meanings, assumed(tasks)], Priority.CAVEAT),
        *adequacy.caveats(results),
        *(
            f"Undecided on {with_and(names)}, between {rivals}. {text}"
            for (rivals, text), names in undecided.items()
        ),
    ]


def _lead(task: TaskResult, has_rivals: bool) -> str:
    if task.beats_constant is False:
        return "So none is named the winner." if has_rivals else ""
    if not has_rivals:
        return f"{task.winner} misses the data." if task.adequate is False else ""
    if task.adequate is False:
        return f"{task.winner} is the best of these, but misses the data. {_conclusion(task)}"
    return f"The leader is {task.winner}. {_conclusion(task)}"


def _leaders(results: Results) -> Table:
    rows = []
    for task in results.tasks:
        best, *rivals = results.entries(task.name)
        lead = ["", "", ""]
        if rivals:
            caveat = ", n assumed" if task.is_sample_assumed else ""
            margin = estimate(rivals[0].difference, rivals[0].difference_se)
            are_tied = len(rivals) > 1 and math.isclose(
                rivals[0].penalised, rivals[-1].penalised, rel_tol=TIED
            )
            lead = ["all rivals" if are_tied else rivals[0].theory, margin, sureness(task) + caveat]
        rows.append([task.name, best.theory, estimate(best.penalised, best.se), *lead])
    first = "leader" if len(results.searched) > 1 else "theory"
    header = ["task", first, judged(*results.tasks), "ahead of", "by", "how sure"]
    return Table(header, rows, Priority.ANSWER, labels=2)


def _key(results: Results) -> str:
    kinds = grouped((task.judged_by, task) for task in results.tasks)
    parts = []
    for tasks in kinds.values():
        claim = "theories are ranked by" if len(results.searched) > 1 else "the fit is given as"
        start = (
            f"On {listed(t.name for t in tasks)}, {claim}" if len(kinds) > 1 else claim.capitalize()
        )
        parts.append(f"{start} {CRITERIA[tasks[0].judged_by].format(fitness_name(*tasks))}.")
    parts.append("Lower is better.")
    if len(results.searched) > 1 and any(task.weighing for task in results.tasks):
        units = dict.fromkeys(task.weighing.unit for task in results.tasks if task.weighing)
        parts.append(
            f"± is a standard error; a difference's includes the sampling of {with_and(units)}."
        )
    elif not all(model.exact for model in results.models):
        parts.append("± is the simulation's standard error.")
    return sentences(*parts)


def rankings(results: Results) -> list[Block]:
    """Return the rankings that :func:`answer` has no room for, and what all their columns mean."""
    blocks: list[Block] = []
    has_rivals = len(results.searched) > 1
    unranked = results.tasks if len(results.tasks) > 1 else ()
    for task in unranked:
        blocks.append(Heading(f"The {'ranking' if has_rivals else 'fit'} on {task_label(task)}"))
        blocks += _ranking(results, task, Priority.DETAIL)
    notes = ["'free' counts the searched numbers that change the task's predictions."]
    if has_populations := any(task.as_populations for task in results.tasks):
        notes[0] += " In a population, each has a mean and an SD."
    if any(task.responses for task in results.tasks):
        notes.append(
            sentences("AIC and BIC are on twice the scale of −ln L.", STARS if has_rivals else "")
        )
    for each in results.cross_validations:
        folds = " or ".join(map(str, sorted(set(each.folds.values()))))
        held_out = sentences(HELD_OUT, HELD_OUT_DIFFERENCES if has_rivals else "")
        notes.append((held_out if each.sound else UNSOUND).format(over=each.over, folds=folds))
    if results.shuffles:
        notes.append(SHUFFLED)
    if has_populations and (results.shuffles or results.cross_validations):
        notes.append("In those refits, all people shared their parameters.")
    return [*blocks, *notes, likelihood_rule(results)]


def shuffles_fitted(found: Shuffles) -> str:
    return f"{found.as_good} of {len(found.shuffled)}{' (rough)' if found.fall_short else ''}"


def _ranking(results: Results, task: TaskResult, priority: Priority) -> list[Block]:
    entries, tested = results.entries(task.name), results.cross_validations
    is_converged = all(each.convergence.verdict == "converged" for each in entries)
    shuffles = {e.theory: shuffles_fitted(e) for e in results.shuffles if e.task == task.name}
    brief = ["theory", fitness_name(task), "penalty", "sum", "above the best", "share of\npeople"]
    shares = {e.theory: f"{e.frequency:.0%}" for e in results.group if e.task == task.name}
    held_out = (f"held-out\n{e.over}{'' if e.sound else ' (unsound)'}" for e in tested)
    header = [*brief, "free", "AIC", "BIC", *held_out, "shuffles\nfitted as well", "search"]
    rows = [
        [
            each.theory,
            *sum_cells(each),
            "" if each is entries[0] else estimate(each.difference, each.difference_se),
            shares.get(each.theory, ""),
            *information_cells(each, entries, task.allowance),
            *(_held_out(each, found) for found in tested),
            shuffles.get(each.theory, ""),
            "" if is_converged else each.convergence.verdict,
        ]
        for each in entries
    ]
    others = {"the best constant": task.constant, "chance": task.chance, "the target": task.target}
    known = (f"{name} has {number(value)}" for name, value in others.items() if value is not None)
    bounds = (
        f"{each.theory}'s {name} ({parameter(end)})"
        for each in entries
        for name, end in each.at_bounds.items()
    )
    return [
        Table(header, rows, priority, brief=len(brief)),
        "" if task.baselines else naming("For comparison, {}.", known),
        naming("At or near a bound of the search, which is in brackets: {}.", bounds),
    ]


def _held_out(entry: TheoryFit, found: CrossValidation) -> str:
    if entry.task not in found.fitness:
        return ""
    if (value := found.fitness[entry.task][entry.theory]) is None:
        return "failed"
    shown = number(value, 3 if value < 100 else 4)
    if not (se := entry.held_out_se.get(found.over)):
        return shown
    best = min(each for each in found.fitness[entry.task].values() if each is not None)
    return f"{shown}\n({estimate(value - best, se)})"


def likelihood_rule(results: Results) -> str:
    """Say how likelihoods were computed, which matters only to a stochastic theory."""
    if all(model.exact for model in results.models):
        return ""
    tasks = [task for task in results.tasks if task.responses]
    return sentences(
        naming(
            "The likelihood of {} is of each person's whole sequence of responses.",
            (task.name for task in tasks if task.whole_sequence),
        ),
        naming(
            "The likelihood of {} takes responses as independent, which can count against a "
            "stochastic theory.",
            (task.name for task in tasks if not (task.whole_sequence or task.as_populations)),
        ),
    )
