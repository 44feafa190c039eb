"""Whether a study tells its theories apart, and finds their parameters."""

from collections.abc import Sequence

import attrs

from chrest_sim.studies.results.analyses import Recovery
from chrest_sim.views.summaries.screen import Step, flowing, next_steps, words
from chrest_sim.views.tables import recoveries
from chrest_sim.views.text.formatting import Section


def summary(found: Recovery, rows: int, others: int, steps: Sequence[Step] = ()) -> list[Section]:
    counts, theories = found.confusion(), found.theories[:rows]
    each = len(found.data_sets) // len(counts)
    mistaken = [
        max((n for n in counts if n != t), key=counts[t].__getitem__, default=t) for t in theories
    ]
    title, sizes = recoveries.introduction(found)
    table = Section(
        title,
        "",
        [("data from", theories)],
        [
            ("won by itself", [f"{counts[t][t]:.3g} of {each}" for t in theories]),
            (
                "most mistaken for",
                [
                    f"{m} ({counts[t][m]:.3g})" if counts[t][m] else "none"
                    for t, m in zip(theories, mistaken, strict=True)
                ],
            ),
        ],
        footnote=sizes[: 160 * others],
    )
    table = table if len(counts) > 1 else attrs.evolve(table, labels=[], note=sizes, footnote="")
    lines = []
    for theory in theories[: 2 * others]:
        kinds: dict[str, list[str]] = {}
        for one in (one for one in found.parameters if one.theory == theory):
            kinds.setdefault(recoveries.verdict(one, found), []).append(one.parameter)
        lines += [
            flowing(f"{theory}, {kind}:", names[: 4 * others]) for kind, names in kinds.items()
        ]
    if (hidden := len(counts) - len(theories[: 2 * others])) > 0:
        lines.append(f"{hidden:,} more theories are left out. --details refits, and shows all.")
    return [
        table,
        words(
            "Are the true parameters found again?",
            *lines,
            recoveries.caution(found).strip(),
        ),
        *([next_steps(*steps)] if steps else []),
    ]
