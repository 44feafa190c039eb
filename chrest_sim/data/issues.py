"""A doubt about a study, with the lines of a study file that would settle it."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any, Literal

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.data.toml_text import toml_pair

Support = Literal["confirmed", "likely", "example"]


@attrs.frozen
class Reply:
    """The ``lines`` to give a ``section``, and any ``more`` for the experiment, if it is so."""

    meaning: str
    lines: dict[str, Any]
    section: str = "experiment"
    more: dict[str, Any] = attrs.field(factory=dict)

    def along_with(self, **more: Any) -> "Reply":
        return attrs.evolve(self, more=more)

    def settings(self) -> list[tuple[str, str, Any]]:
        """Return each line's section, key and value."""
        own = [(self.section, *each) for each in self.lines.items()]
        return own + [("experiment", *each) for each in self.more.items()]

    def __str__(self) -> str:
        own, more = (" and ".join(starmap(toml_pair, e.items())) for e in (self.lines, self.more))
        more = f", and [experiment] {more}" if more else ""
        return f"If {self.meaning}, give [{self.section}] {own}{more}."


class Issue(InputError):  # noqa: N818
    """Reading a study raises it, and a draft asks it.

    ``support`` says what speaks for the first reply: the data have confirmed it, it is likely, or
    it only shows the form. Unless the issue ``refuses`` the study, only ``check`` stops at it.
    ``columns`` are those from which a reply may choose.
    """

    def __init__(
        self,
        cause: str,
        *replies: Reply,
        support: Support = "likely",
        refuses: bool = True,
        columns: Sequence[str] = (),
    ) -> None:
        super().__init__(" ".join([cause, *map(str, replies)]))
        self.cause, self.replies, self.support = cause, replies, support
        self.refuses, self.columns = refuses, columns


def confirmed_if(is_confirmed: object) -> Support:
    return "confirmed" if is_confirmed else "likely"
