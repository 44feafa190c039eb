"""Names for a list of trials that reach its data unchanged, through PsychoPy or a spreadsheet.

PsychoPy reads the list by pandas, and then makes a number of any cell that it can, runs one in
square brackets as Python, and makes a variable of each header.
"""

import keyword
import re
from collections.abc import Callable, Iterable
from unicodedata import normalize

import attrs

from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.experiment.stimuli import Attribute, Feature
from chrest_sim.core.names import plain
from chrest_sim.data.entries import entry_of, text_of
from chrest_sim.data.output import is_formula
from chrest_sim.data.spelling import MISSING, cased_key, label_key
from chrest_sim.data.tidy.table import is_summary

OUR_COLUMNS = (
    "phase",
    "block",
    "trial",
    "stimulus",
    "category",
    "feedback",
    "participant",
    "response",
)
_NOT_TEXT = MISSING | {"none", "true", "false", "#na", "#n/a n/a", "1.#ind", "1.#qnan"}
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]{0,6})\.[0-9]{0,7}[1-9]")


@attrs.frozen
class ListNames:
    """What the files call each part of a condition. ``values`` are by nominal attribute."""

    phases: dict[str, str]
    stimuli: dict[str, str]
    categories: dict[str, str]
    attributes: dict[str, str]
    values: dict[str, dict[str, str]]

    @classmethod
    def of(cls, condition: Condition) -> "ListNames":
        design = condition.design
        return cls(
            _renamed((each.name for each in condition.phases), _phase),
            _renamed(design.positions, _stimulus),
            _renamed(design.categories, _category),
            _renamed((each.name for each in design.attributes), _header),
            {each.name: _values(each) for each in design.attributes},
        )

    def feature(self, attribute: Attribute, feature: Feature) -> Feature:
        return feature if attribute.continuous else self.values[attribute.name][text_of(feature)]

    def changes(self) -> list[str]:
        """Put each change of a name into words."""
        kinds = {
            "stimulus": self.stimuli,
            "category": self.categories,
            "phase": self.phases,
            "attribute": self.attributes,
            **{f"{self.attributes[name]}'s value": own for name, own in self.values.items()},
        }
        return [
            f"{kind} {old!r} is {new!r}"
            for kind, names in kinds.items()
            for old, new in names.items()
            if old != new
        ]


def _loosely(name: str) -> str:
    return plain(label_key(name))


def _renamed(
    names: Iterable[str], mended: Callable[[str], str], key: Callable[[str], str] = _loosely
) -> dict[str, str]:
    """Number the names that a study would take for one. Those that need no mending choose first."""
    found, taken = {name: mended(name) for name in names}, set[str]()
    for name in sorted(found, key=lambda each: found[each] != each):
        wanted, number = found[name], 1
        while key(found[name]) in taken:
            number += 1
            found[name] = mended(f"{wanted}_{number}")
        taken.add(key(found[name]))
    return found


def _is_number(text: str) -> bool:
    try:
        float(label_key(text).replace(",", "."))
    except ValueError:
        return False
    return True


def _stays_text(name: str) -> bool:
    is_list = name.startswith("[") and name.endswith("]")
    if is_list or _is_number(name) or is_formula(name) or label_key(name) in _NOT_TEXT:
        return False
    return name.isprintable() and "\\n" not in name and entry_of(name) == name


def _as_text(name: str, prefix: str) -> str:
    if _stays_text(name):
        return name
    shown = "".join(each if each.isprintable() else "_" for each in name.strip())
    return normalize("NFC", f"{prefix}_{shown}").replace("\\n", "_n")


def _phase(name: str) -> str:
    return _as_text(name, "phase")


def _stimulus(name: str) -> str:
    """A study would refuse a stimulus called Total, as a row that sums up the others."""
    return f"s_{name}" if is_summary(name) else _as_text(name, "s")


def _category(name: str) -> str:
    return _as_text(name, "c")


def _values(attribute: Attribute) -> dict[str, str]:
    """Numbers, such as sizes, are wanted as numbers. But PsychoPy can fail on one among words."""
    texts = list(map(text_of, attribute.values))
    if all(map(_PLAIN_NUMBER.fullmatch, texts)):
        return {text: text for text in texts}
    return _renamed(texts, lambda text: _as_text(text, "v"), key=cased_key)


def _header(name: str) -> str:
    words = re.findall(r"\w+", normalize("NFKC", name))
    header = "".join(each for each in "_".join(words) if f"_{each}".isidentifier())
    is_taken = keyword.iskeyword(header) or plain(header) in OUR_COLUMNS
    if re.match("[A-Za-z]", header) and _stays_text(header) and not is_taken:
        return header
    return f"feature_{header}"
