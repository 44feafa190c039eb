"""Reads response times, and tells the codes for a missing one from real times."""

import re

import numpy as np

from chrest_sim.core.names import listed
from chrest_sim.core.types import Floats
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.tasks.measures.times import PLAUSIBLE_MS

MS_PER_UNIT = {"ms": 1.0, "s": 1_000.0}
_TIME_CODE = re.compile(r"9{2,}[89](\.9+)?|99(\.9+)?|9\.999|32767|65535|2147483647|4294967295")


def times_ms(table: DataTable, name: str, unit: str) -> Floats:
    """Return NaN where there is no time. Nobody answers in 0 ms, so 0 is none."""
    times, no_time = table.numbers(name), table.spec.no_time
    times[np.isin(times, [0, *(no_time or ())])] = np.nan
    negative = np.unique(times[times < 0]).tolist()
    codes = [*negative, *(_likely_codes(times, unit) if no_time is None else ())]
    line = f"no_time = [{listed(f'{each:.15g}' for each in [*(no_time or ()), *codes])}]"
    cure = f"If it means no answer, give the table {line}"
    table.refuse(times < 0, f"{name} is below 0. {cure}, or filter by where.")
    doubt = f"which looks like a code. {cure}, and if it is a real time, no_time = []."
    table.refuse(np.isin(times, codes), lambda row: f"{name} is {times[row]:.15g}, {doubt}")
    return times * MS_PER_UNIT[unit]


def _likely_codes(times: Floats, unit: str) -> list[float]:
    """Find a row of nines or a vast round number that stands apart, or a pile at a deadline."""
    values, counts = np.unique(times[times > 0], return_counts=True)
    below = np.concatenate([[0], np.cumsum(counts)])
    low, high = np.searchsorted(values, [values * 0.99, values * 1.01])
    near = below[high] - below[low]
    real = values[values * MS_PER_UNIT[unit] <= PLAUSIBLE_MS[1]]
    if 2 * counts[: len(real)].sum() < counts.sum():  # They are in another unit.
        return [value for value in values[-1:].tolist() if _TIME_CODE.fullmatch(f"{value:.15g}")]
    found: list[float] = []
    for at in np.flatnonzero(2 * counts > near)[::-1]:
        value = float(values[at])
        highest = len(values) - 1 - at == len(found)
        vast = at >= len(real) and value % 100 == 0
        nines = _TIME_CODE.fullmatch(f"{value:.15g}") and (highest or counts[at] > 2)
        piled = highest and at >= 20 and counts[at] >= 3 * np.max(counts[at - 10 : at])
        if vast or nines or piled:
            found.append(value)
    return found[::-1]


def likely_unit(median: float) -> str:
    return "s" if median < PLAUSIBLE_MS[0] else "ms"
