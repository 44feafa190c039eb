"""Numbers, lists and the parts of a study as text, whichever view shows them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.studies.results.results import TaskResult

Key = TypeVar("Key")
Value = TypeVar("Value")
COLUMNS = 80
FITNESS_NAMES = {
    "sse": "SSE",
    "aad": "AAD",
    "rmsd": "RMSD",
    "log-likelihood": "−ln L",
    "ordinal": "misordered pairs",
}


def decimals(value: float, digits: int) -> int:
    """Return how many decimal places show this many significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


def number(value: float, digits: int = 4) -> str:
    """Show at least this many significant digits."""
    if 0 < abs(value) < 1e-4:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{decimals(value, digits)}f}"


def has_error(value: float, se: float) -> bool:
    """Whether a standard error is more than rounding."""
    return se > 1e-9 * abs(value)


def estimate(value: float, se: float | None) -> str:
    """Show a value to the second digit of its standard error, if it has one."""
    if se is None or not has_error(value, se):
        return number(value)
    places = decimals(se, 2)
    return f"{value:,.{places}f} ± {se:,.{places}f}"


def parameter(value: Any) -> str:
    """Show a parameter's value, of whichever kind."""
    if isinstance(value, list | tuple):
        return ",".join(f"{each:.3g}" if 0 < each < 0.01 else f"{each:.3f}" for each in value)
    if isinstance(value, float):
        # A value that someone typed is shown as typed; one that a search found is rounded.
        if round(value, 4) == value:
            return f"{value:.15g}"
        return f"{value:.3g}" if abs(value) < 0.01 else f"{value:.{min(decimals(value, 4), 4)}f}"
    return "equal" if value is None else str(value)


def chance_in_words(probability: float) -> str:
    if probability > 0.999:
        return "over 0.999"
    return "below 0.001" if probability < 0.001 else f"{probability:.3f}"


def duration(seconds: float) -> str:
    return f"{seconds / 60:,.0f} min" if seconds > 90 else f"{math.ceil(seconds)} s"


def with_and(words: Iterable[str]) -> str:
    *first, last = list(words) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def span(counts: Sequence[int]) -> str:
    """Return "4", or "4 to 6" if they differ."""
    return " to ".join(f"{each:,}" for each in sorted({min(counts), max(counts)}))


def sentences(*parts: str) -> str:
    """Join those that are not empty."""
    return " ".join(filter(None, parts))


def naming(sentence: str, names: Iterable[str]) -> str:
    """Put the names, each once, in place of ``{}``. Without any, there is nothing to say."""
    distinct = dict.fromkeys(names)
    return with_and(distinct).join(sentence.rsplit("{}", 1)) if distinct else ""


def flowing(start: str, items: Iterable[str]) -> str:
    """Fill lines with a list, breaking none of its items. Without any, there is nothing to say."""
    lines = [start]
    for item in (f"{each}," for each in items):
        if len(lines[-1]) + len(item) >= COLUMNS:
            lines.append(" ")
        lines[-1] += f" {item}"
    return "" if lines == [start] else "\n".join(lines).removesuffix(",")


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    """Gather values under their keys, so that what several share is said once."""
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def fitness_name(*tasks: TaskResult) -> str:
    """Return what the field calls these tasks' fitness, such as "SSE" or "SSE or AAD"."""
    functions = dict.fromkeys(task.fitness_function for task in tasks)
    return " or ".join(FITNESS_NAMES.get(name, name) for name in functions)


def task_label(task: TaskResult) -> str:
    return f"{task.name} ({task.unit})" if task.unit else task.name


def feedback_in_words(conditions: Sequence[Condition]) -> str:
    """Say what is unusual in an experiment's feedback, options and responses."""
    design = conditions[0].design
    kinds = {
        "right-or-wrong": "Feedback said only whether a response was right.",
        "reward": "Feedback was the reward for the chosen option.",
    }
    parts = [kinds.get(design.feedback, "")]
    if any(each.has_false_feedback for each in conditions):
        parts.append("Some feedback was false, and the theories got it as people did.")
    if any(each.design.offers for each in conditions):
        parts.append("The options on offer varied by trial.")
    if scale := design.scale:
        parts.append(
            f"Ratings were of category {design.categories[0]}, on a scale of {scale.points} points "
            f"from {scale.low:g} to {scale.high:g}. A theory's rating was a linear function of its "
            "strength or probability for that category, plus normal noise, taken to the nearest "
            "point."
        )
    return sentences(*parts)
