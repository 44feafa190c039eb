"""A reproduction as tables."""

from chrest_sim.studies.papers.reproduction import Reproduction, Row
from chrest_sim.views.text.formatting import Column, Section, estimate, number


def introduction(found: Reproduction) -> list[str]:
    return [f"{found.paper}, seed {found.seed}", *found.methods]


def sections(found: Reproduction) -> list[Section]:
    tables: dict[str, list[Row]] = {}
    for row in found.rows:
        tables.setdefault(row.table, []).append(row)
    held = sum(claim.held == claim.searches for claim in found.claims)
    claims = Section(
        f"Claims: {held} of {len(found.claims)} reproduced",
        "",
        [
            ("reproduced", [each.verdict for each in found.claims]),
            ("claim", [each.claim for each in found.claims]),
            ("here", [each.evidence for each in found.claims]),
        ],
        [],
    )
    return [*(_table(title, rows) for title, rows in tables.items()), claims]


def _table(title: str, rows: list[Row]) -> Section:
    columns: list[Column] = [
        ("published", [f"{row.published:,}" for row in rows]),
        ("ours", [estimate(row.ours, row.se) for row in rows]),
    ]
    if any(row.span for row in rows):
        columns.append(("range", [" to ".join(map(number, row.span or ())) for row in rows]))
    return Section(title, "", [("", [row.name for row in rows])], columns)
