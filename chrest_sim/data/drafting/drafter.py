"""A study file in the making: its lines, each with its reason or its question."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from chrest_sim.core.names import listed, printable
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spec import UNANSWERED, ExperimentSpec, TableSpec
from chrest_sim.data.structuring import structured
from chrest_sim.data.study_file.study_file import StudyFile
from chrest_sim.data.tidy.long_form import in_long_form
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.toml_text import as_toml, toml_pair

Ask = Callable[[Issue, DataTable], Reply | None]
"""Puts a question about a table to the user. None leaves it in the draft."""
_WIDTH, _MOST_TRIES = 100, 3
_SECTIONS = ("", "tables", "experiment", "tasks", "theories")


@attrs.define
class _Line:
    """While it has ``questions``, its value is the first reply to them."""

    value: Any
    reason: str = ""
    questions: list[Issue] = attrs.field(factory=list)

    @property
    def is_made_up(self) -> bool:
        return any(each.support == "example" and each.columns for each in self.questions)


@attrs.define
class Drafter:
    """``saved`` has the tables as they were read, of which the first holds the human data."""

    path: Path
    ask: Ask | None = None
    saved: dict[str, DataTable] = attrs.field(factory=dict)
    sections: dict[str, dict[str, _Line]] = attrs.field(factory=dict)
    _tables: dict[str, DataTable] = attrs.field(factory=dict)

    def state(self, section: str, reason: str = "", /, **lines: Any) -> None:
        """Write some lines. With a ``reason``, they are marked as guesses."""
        own = self.sections.setdefault(section, {})
        for key, value in lines.items():
            own[key] = _Line(value, reason, own[key].questions if key in own else [])
        self._tables.clear()

    def guess(self, table: DataTable, reason: str, /, **lines: Any) -> DataTable:
        self.state(f"tables.{table.name}", reason, **lines)
        return self.table(table.name)

    def settle(self, issue: Issue) -> None:
        """Take a reply that the data confirm, or else the user's. Failing both, note the issue."""
        first = issue.replies[0]
        if issue.support == "confirmed":
            self._take(first, first.meaning)
        elif self.ask and (answer := self.ask(issue, next(iter(self.saved.values())))):
            self._take(answer, "")
        else:
            self._take(first, "it follows from the likely answer to a question")
            line = self.sections[first.section][next(iter(first.lines))]
            line.questions = [each for each in line.questions if each.cause != issue.cause]
            line.questions.append(issue)

    def _take(self, reply: Reply, reason: str) -> None:
        for section, key, value in reply.settings():
            self.state(section, reason, **{key: value})

    def values(self, section: str) -> dict[str, Any]:
        return {key: line.value for key, line in self.sections.get(section, {}).items()}

    @property
    def experiment(self) -> ExperimentSpec:
        spec: ExperimentSpec = structured(self.values("experiment"), ExperimentSpec)
        return spec

    def sessions(self) -> Sessions:
        """Return each person's trials as the study so far would read them."""
        return Sessions.of(self.table("trials"), self.experiment, [])

    @property
    def questions(self) -> list[Issue]:
        lines = (line for own in self.sections.values() for line in own.values())
        return [issue for line in lines for issue in line.questions]

    def table(self, name: str) -> DataTable:
        """Return a table as the study so far would read it, without columns that were made up."""
        if name not in self._tables:
            own = self.sections[f"tables.{name}"].items()
            spec = structured({k: line.value for k, line in own if not line.is_made_up}, TableSpec)
            self._tables[name] = in_long_form(attrs.evolve(self.saved[name], name=name, spec=spec))
        return self._tables[name]

    def study(self, *, afresh: bool = False) -> StudyFile:
        """Read the study, with the first reply to each open question, and settle its issues."""
        causes: list[str] = []
        while True:
            read = {} if afresh else {n: attrs.evolve(t, name=n) for n, t in self.saved.items()}
            file = StudyFile(self.path, strict=True, text=self.text(as_if=True), read=read)
            try:
                file.scored()
            except Issue as issue:
                # The user may give another answer, but the first reply stays the same.
                tries = _MOST_TRIES if self.ask else 1
                if not issue.replies or causes.count(issue.cause) >= tries:
                    raise
                causes.append(issue.cause)
                self.settle(issue)
            else:
                return file

    def text(self, *, as_if: bool = False) -> str:
        """Write the draft or, ``as_if`` each question had its first reply, a study to be read."""
        parts = []
        for name in sorted(self.sections, key=lambda each: _SECTIONS.index(each.split(".")[0])):
            heading = "[[tasks]]" if name.startswith("tasks") else f"[{name}]"
            own = (_written(*each, as_if=as_if) for each in self.sections[name].items())
            parts.append([*([heading] if name else []), *(text for each in own for text in each)])
        return "\n\n".join(map("\n".join, parts)) + "\n"


def choice(
    table: DataTable, role: str, names: Sequence[str], is_sure: object, *more: Reply
) -> Issue:
    """Ask which column has a role. ``names`` are the likeliest."""
    meaning = "by its name and values" if is_sure else "it is {}"
    replies = [table.reply(meaning.format(each), **{role: each}) for each in dict.fromkeys(names)]
    return Issue(
        f"Which column holds the {role}?",
        *(replies[:3] or [table.reply("it is called so", **{role: role})]),
        *more,
        support=confirmed_if(is_sure) if replies else "example",
        columns=table.free,
    )


def comment(text: str) -> list[str]:
    """What the data hold stays inside the comment, whatever it is."""
    wrapper = textwrap.TextWrapper(_WIDTH - 2, break_on_hyphens=False, break_long_words=False)
    lines = wrapper.wrap(printable(text))
    return [f"# {line}" for line in lines]


def _written(key: str, line: _Line, *, as_if: bool) -> Iterator[str]:
    value, text = line.value, toml_pair(key, line.value)
    if line.questions and not as_if:
        for issue in line.questions:
            columns = [f"The columns are {listed(issue.columns)}."] if issue.columns else []
            yield from comment(" ".join(["QUESTION:", issue.cause, *columns]))
            yield from (each for reply in issue.replies[1:] for each in comment(str(reply)))
        last = line.questions[-1]
        how = "Write it like this" if last.support == "example" else "The likely answer"
        is_own = last.replies[0].lines[key] == value
        yield from comment(f"{how}, if {last.replies[0].meaning}:" if is_own else f"{how}:")
        yield f"# {text}"
        yield toml_pair(key, UNANSWERED)
        return
    if isinstance(value, list) and len(text) > _WIDTH and isinstance(value[0], dict):
        text = "\n".join([f"{key} = [", *(f"    {as_toml(each)}," for each in value), "]"])
    remark = comment(f"Guess: {line.reason}") if line.reason else []
    beside = f"{text:<34}  {''.join(remark)}".rstrip()
    yield from [beside] if len(beside) <= _WIDTH else [*remark, text]
