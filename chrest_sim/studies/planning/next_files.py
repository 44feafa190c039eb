"""A proposed design as a study file, and as a list of trials.

Names must reach the data unchanged, through PsychoPy or a spreadsheet. PsychoPy reads the list by
pandas, and then makes a number of any cell that it can, runs one in square brackets as Python, and
makes a variable of each header.
"""

import keyword
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

import attrs
import pandas as pd

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.draws import Draws
from chrest_sim.core.experiment.experiment import Condition, Phase
from chrest_sim.core.experiment.stimuli import Attribute, Design, Feature
from chrest_sim.core.model.parameters import Weights
from chrest_sim.core.names import look_up, plain, printable
from chrest_sim.core.output import is_formula
from chrest_sim.core.types import Json
from chrest_sim.data.entries import entry_of, text_of
from chrest_sim.data.formats.origins import path_from
from chrest_sim.data.spelling import MISSING, cased_key, label_key
from chrest_sim.data.tidy.table import is_summary
from chrest_sim.data.toml_text import toml_key, toml_section
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.tasks.task import Task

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
            _renamed((each.name for each in condition.phases), partial(_as_text, prefix="phase")),
            _renamed(design.positions, _stimulus),
            _renamed(design.categories, partial(_as_text, prefix="c")),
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
    shown = printable(name.strip(), "_")
    return normalize("NFC", f"{prefix}_{shown}").replace("\\n", "_n")


def _stimulus(name: str) -> str:
    """A study would refuse a stimulus called Total, as a row that sums up the others."""
    return f"s_{name}" if is_summary(name) else _as_text(name, "s")


def _values(attribute: Attribute) -> dict[str, str]:
    """Numbers, such as sizes, are wanted as numbers. But PsychoPy can fail on one among words."""
    texts = list(map(text_of, attribute.values))
    if all(map(_PLAIN_NUMBER.fullmatch, texts)):
        return {text: text for text in texts}
    return _renamed(texts, partial(_as_text, prefix="v"), key=cased_key)


def _header(name: str) -> str:
    words = re.findall(r"\w+", normalize("NFKC", name))
    header = "".join(each for each in "_".join(words) if f"_{each}".isidentifier())
    is_taken = keyword.iskeyword(header) or plain(header) in OUR_COLUMNS
    if re.match("[A-Za-z]", header) and _stays_text(header) and not is_taken:
        return header
    return f"feature_{header}"


def names_in(study: Study) -> ListNames:
    (condition,) = study.tasks[0].experiment.conditions
    return ListNames.of(condition)


def _stimuli(condition: Condition, names: ListNames) -> pd.DataFrame:
    design = condition.design
    taught = {
        item.stimulus: names.categories[str(item.answer)] for item in condition.phases[0].items
    }
    rows = []
    for each in design.stimuli:
        features = map(names.feature, design.attributes, each.features)
        rows.append((names.stimuli[each.name], *features, taught.get(each.name)))
    return pd.DataFrame(rows, columns=["stimulus", *names.attributes.values(), "category"])


def _declared(attribute: Attribute, names: ListNames) -> Any:
    if attribute.continuous:
        return {"bins": attribute.bins} if attribute.bins else "continuous"
    return "cue" if attribute.cue else list(names.values[attribute.name].values())


def _experiment(design: Design, names: ListNames) -> Json:
    prototypes = {
        names.categories[category]: list(map(str, map(names.feature, design.attributes, features)))
        for category, features in design.prototypes.items()
    }
    return {
        "stimuli": "stimuli",
        "categories": list(names.categories.values()),
        "attributes": {names.attributes[a.name]: _declared(a, names) for a in design.attributes},
        "prototypes": prototypes or None,
    }


def _phase(phase: Phase, names: ListNames) -> Json:
    times = Counter(names.stimuli[item.stimulus] for item in phase.items)
    return {
        "name": names.phases[phase.name],
        "kind": phase.kind,
        "items": list(times),
        "frequency": {name: count for name, count in times.items() if count > 1} or None,
        "blocks": phase.blocks,
        **{key: getattr(phase, key) for key in ("interval_ms", "deadline_ms", "criterion")},
    }


def _task(task: Task, names: ListNames) -> Json:
    measure, phase = task.measure, names.phases[task.measure.phase]
    category = getattr(measure, "category", None)
    return {
        "name": task.name,
        "measure": measure.name,
        "fitness": task.fitness.name,
        "table": "trials",
        "where": {"phase": phase},
        "phase": phase,
        "category": category and look_up(category, names.categories, "category"),
        **{key: getattr(measure, key, None) for key in ("by", "filled")},
    }


def _data_table(file: str, names: ListNames) -> Json:
    roles = {role: role for role in ("participant", "block", "stimulus", "response")}
    # Categories such as 1 and 2 are often the keys too. Others, such as 01, could be misread.
    are_keys = all(re.fullmatch("[0-9]", each) for each in names.categories)
    return {"file": file, **roles, "keys": names.categories if are_keys else None}


def _rival(rival: Rival, names: ListNames, folder: Path) -> Json:
    theory, source = rival.theory, rival.theory.name
    file = getattr(sys.modules.get(theory.__module__), "__file__", None)
    if file and not is_built_in(theory) and theory.__module__ != "__main__":
        source = f"{path_from(folder, Path(file))}:{theory.__name__}"
    searched: dict[str, Json] = {
        n: {} for n in (*rival.free, *rival.per_condition, *rival.per_experiment)
    }
    for name, ends in rival.ranges.items():
        searched.setdefault(name, {})["range"] = ends
    for name, groups in rival.tied.items():
        parameter = theory.parameters[theory.parameter_name(name)]
        per_category = isinstance(parameter, Weights) and parameter.per == "category"
        labels = names.categories if per_category else names.attributes
        tied = [[look_up(each, labels, "tied name") for each in group] for group in groups]
        searched.setdefault(name, {})["tied"] = tied or "all"
    fixed = {name: "equal" if value is None else value for name, value in rival.fixed.items()}
    named = {"theory": source if source != rival.name else None}
    return named | fixed | {name: each or "free" for name, each in searched.items()}


def study_text(study: Study, summary: str, data_file: str, folder: Path) -> str:
    """The file that it names for the data need not exist until they are fitted."""
    task, names = study.tasks[0], names_in(study)
    (condition,) = task.experiment.conditions
    stimuli = {
        "stimulus": "stimulus",
        "features": list(names.attributes.values()),
        "category": "category",
        "text": _stimuli(condition, names).to_csv(index=False, lineterminator="\n"),
    }
    # The data are to be analysed as the plan assumed.
    stage = None if study.response_stage else False
    data_heading = "# Put the data here: a row for each trial, with these columns and its phase."
    parts: list[tuple[str, Json]] = [
        ("", {"summary": summary, "response_stage": stage, "pooled": study.pooled or None}),
        ("[tables.stimuli]", stimuli),
        (f"{data_heading}\n[tables.trials]", _data_table(data_file, names)),
        ("[experiment]", _experiment(condition.design, names)),
        *(("[[experiment.phases]]", _phase(each, names)) for each in condition.phases),
        ("[[tasks]]", _task(task, names)),
        *((f"[theories.{toml_key(r.name)}]", _rival(r, names, folder)) for r in study.theories),
    ]
    if changes := names.changes():
        heading = "# Renamed here and in the list of trials, so that PsychoPy reads them rightly:"
        parts.insert(1, ("\n#   ".join([heading, *changes]), {}))
    return "\n\n".join(toml_section(*each) for each in parts) + "\n"


def trial_list(study: Study, seed: int) -> pd.DataFrame:
    """Return one participant's trials, with each block in a random order."""
    (condition,) = study.tasks[0].experiment.conditions
    names, rows = ListNames.of(condition), []
    for number, phase in enumerate(condition.phases):
        for block in range(1, phase.blocks + 1):
            for place in Draws().at(seed, number, block).permutation(len(phase.items)):
                stimulus = names.stimuli[phase.items[place].stimulus]
                rows.append((names.phases[phase.name], block, stimulus, int(phase.shows_answers)))
    table = pd.DataFrame(rows, columns=["phase", "block", "stimulus", "feedback"])
    table.insert(2, "trial", range(1, len(table) + 1))
    return table.merge(_stimuli(condition, names), how="left", on="stimulus")
