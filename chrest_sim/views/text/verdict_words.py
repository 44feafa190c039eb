"""Why a verdict is undecided, and what to do about it."""

from collections import Counter
from collections.abc import Iterable

from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.studies.results.verdicts import Weighing
from chrest_sim.views.text.formatting import parameter
from chrest_sim.views.text.study_words import with_and


def sureness(results: Results, task: TaskResult) -> str:
    if not task.level_with:
        return "clear" if task.weighing else "fit only"
    found = results.as_found(task.name, task.winner)
    states = (results.explanation(each, task.name).convergence.verdict for each in task.leaders)
    # A rival that is level as it stands would stay so, however much more the search found.
    is_tie = any(results.contenders(task.name)[each].lack is not None for each in found)
    return "undecided" if is_tie or set(states) == {"converged"} else "unfinished"


def sample(weighing: Weighing) -> str:
    size = f"{weighing.count:,} {weighing.unit}"
    return f"an assumed {size}" if weighing.assumed else size


def assumed(tasks: Iterable[TaskResult]) -> str:
    """Say which sample sizes come from no source, if any."""
    sizes: dict[str, list[str]] = {}
    for task in tasks:
        if task.weighing and task.weighing.assumed:
            sizes.setdefault(sample(task.weighing), []).append(task.name)
    parts = "; ".join(f"{size} for {with_and(names)}" for size, names in sizes.items())
    return f"Verdicts and intervals rest on sizes that no source gives: {parts}." if parts else ""


def chance(probability: float) -> str:
    return (
        "over 0.999"
        if probability > 0.999
        else "below 0.001"
        if probability < 0.001
        else f"{probability:.3f}"
    )


def advice(results: Results, task: TaskResult) -> str:
    """Return nothing if the task has a sole winner."""
    if not task.level_with:
        return ""
    known = {theory: results.explanation(theory, task.name) for theory in task.leaders}
    sentences = [
        f"{theory} would fit better beyond the range that it was given ({ends}), so widen that and "
        "name a new archive."
        for theory, each in known.items()
        if (
            ends := ", ".join(f"{name} at {parameter(end)}" for name, end in each.held_back.items())
        )
    ]
    if sureness(results, task) == "unfinished":
        unsure = [name for name, each in known.items() if each.convergence.verdict != "converged"]
        sentences.append(f"The search has not converged for {with_and(unsure)}. {cure(results)}")
    if sentences:
        return " ".join(sentences)
    lead = results.lead(task.name)
    if task.weighing and lead and lead.margin > task.allowance:
        return "New participants could reverse the lead. 'chrest-sim plan' says how many it takes."
    noisy = not all(results.best(theory).exact for theory in known)
    return (
        f"They fit alike, and more search will not part them. "
        f"{'More fresh_participants may, or else other' if noisy else 'That takes other'} data."
    )


def cure(results: Results) -> str:
    if not results.makes_attempts:
        return "Only ndsga with refinement can show that it has, so run that."
    return f"Give more --generations than {results.generations:,}."


def undecided(results: Results) -> str:
    """Give the advice for every undecided task, once for those that share it."""
    tasks: dict[tuple[str, str], list[str]] = {}
    for task in (each for each in results.tasks if each.level_with):
        rivals = with_and(name for name in results.searched if name in task.leaders)
        tasks.setdefault((rivals, advice(results, task)), []).append(task.name)
    return "\n".join(
        f"Undecided on {with_and(names)}, between {rivals}. {text}"
        for (rivals, text), names in tasks.items()
    )


def constant_rivals(results: Results) -> str:
    tasks = [task.name for task in results.tasks if results.has_constant_rivals(task.name)]
    words = f"On {with_and(tasks)}, every rival predicts one constant, so the win shows little."
    return words if tasks else ""


def convergence(results: Results) -> str:
    verdicts = Counter[str](each.convergence.verdict for each in results.explanations)
    held = dict.fromkeys(each.theory for each in results.explanations if each.held_back)
    ranges = f" Held back by a range: {with_and(held)}." * bool(held)
    if verdicts["converged"] == verdicts.total():
        return f"Every fit has converged.{ranges}"
    counts = (
        f"{verdicts[key]} {key}" for key in ("converged", "stalled", "improving") if verdicts[key]
    )
    return f"Fits: {', '.join(counts)}.{ranges}"
