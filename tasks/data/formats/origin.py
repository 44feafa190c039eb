"""Where a table, or a part of one, comes from."""

from collections.abc import Iterable

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt, listed
from chrest_sim.tasks.data.name_patterns import fields_in, is_pattern


@attrs.frozen(kw_only=True, slots=False)
class Origin:
    file: str | None = None
    text: str | None = None
    sheet: str | None = None
    range: str | None = None
    encoding: str | None = None
    header: int | None = None
    columns: list[str] = attrs.field(factory=list)
    fields: dict[str, str] = attrs.field(factory=dict)

    def sheets_among(self, names: Iterable[str]) -> dict[str, dict[str, str]]:
        """Return the sheets that may be meant, each with the fields in its name."""
        names = list(names)
        if self.sheet is None:
            return {name: {} for name in names}
        if self.sheet in names or not is_pattern(self.sheet):
            return {as_spelt(self.sheet, names, "sheet"): {}}
        found = {n: each for n in names if (each := fields_in(n, self.sheet)) is not None}
        if not found:
            raise InputError(f"No sheet matches {self.sheet!r}. It has: {listed(names)}.")
        return found
