"""The text of a draft, in which every guess has its reason and every question is asked."""

import textwrap
from collections.abc import Mapping
from typing import Any

import attrs

from chrest_sim.studies.study_files.spec import UNANSWERED
from chrest_sim.tasks.data.spelling import as_toml, as_toml_key

GUESS, QUESTION = "Guess:", "QUESTION:"
_WIDTH = 100


def written(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{as_toml_key(key)} = {written(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        line = f"[{', '.join(map(written, value))}]"
        long = len(line) > _WIDTH and isinstance(value[0], Mapping)
        return "".join(["[\n", *(f"    {written(v)},\n" for v in value), "]"]) if long else line
    return as_toml(value) if isinstance(value, str) else f"{value}".lower().removesuffix(".0")


def comment(text: str, width: int = _WIDTH) -> list[str]:
    """What the data hold stays inside the comment, whatever it is."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    lines = textwrap.wrap(printable, width - 2, break_on_hyphens=False, break_long_words=False)
    return [f"# {line}" for line in lines]


@attrs.define
class Section:
    """``values`` are those of the lines that have one."""

    heading: str
    lines: list[str] = attrs.field(factory=list)
    values: dict[str, Any] = attrs.field(factory=dict)
    guesses: int = 0
    questions: list[str] = attrs.field(factory=list)

    def state(self, key: str, value: Any) -> None:
        self.values[key] = value
        self.lines.append(f"{as_toml_key(key)} = {written(value)}")

    def guess(self, key: str, value: Any, reason: str) -> None:
        self.state(key, value)
        self.guesses += 1
        line, remark = self.lines.pop(), comment(f"{GUESS} {reason}")
        beside = f"{line:<34}  {remark[0]}"
        self.lines += [beside] if len(beside) <= _WIDTH and not remark[1:] else [*remark, line]

    def ask(self, key: str, question: str, example: Any) -> None:
        self.questions.append(question)
        self.lines += comment(f"{QUESTION} {question} Write it like this:")
        self.lines += comment(f"{key} = {written(example)}", width=10_000)
        self.lines.append(f"{key} = {as_toml(UNANSWERED)}")

    def remark(self, text: str) -> None:
        self.lines += comment(text)

    def text(self) -> str:
        return "\n".join([self.heading, *self.lines, ""])
