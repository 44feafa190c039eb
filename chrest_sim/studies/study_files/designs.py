"""What planned and replayed experiments share: stimuli, designs and timing."""

from collections.abc import Iterable, Mapping, Sequence

import attrs

from chrest_sim.core.errors import InputError, as_spelt, look_up, within
from chrest_sim.core.stimuli import Attribute, Design, Feature, Stimulus
from chrest_sim.studies.study_files.spec import ConditionSpec, ExperimentSpec, PhaseSpec
from chrest_sim.tasks.data.roles import PLAUSIBLE_MS, Rows
from chrest_sim.tasks.data.spelling import number
from chrest_sim.tasks.data.stimuli import Declared, Shown, attribute_names, sequence, shown_in


@attrs.frozen(eq=False)
class Materials:
    """The stimuli of some rows, from which each condition takes its own."""

    rows: Rows
    shown: Shown

    @classmethod
    def of(cls, rows: Rows, spec: ExperimentSpec) -> "Materials":
        if not (rows.roles.features or rows.roles.feature_string):
            raise InputError(f"{rows.table.name} needs its features or feature_string named.")
        if spec.attributes == "none" or rows.roles.associate:
            return cls(rows, shown_in(rows, None))
        names = attribute_names(rows)
        if isinstance(spec.attributes, dict):
            stated = spec.attributes.items()
            declared = {as_spelt(name, names, "attribute"): each for name, each in stated}
        else:
            declared = dict.fromkeys(names, Declared(kind=spec.attributes))
        return cls(rows, shown_in(rows, declared))

    def design(
        self,
        stimuli: Iterable[int],
        categories: Sequence[str],
        prototypes: Mapping[str, Sequence[str]],
    ) -> Design:
        """Return a design of some stimuli, without the attributes that none of them has."""
        shown, table = self.shown, self.rows.table
        by_name: dict[str, int] = {}
        for code in stimuli:
            other = by_name.setdefault(shown.names[code], code)
            if other != code:
                table.refuse_row(
                    shown.first_rows[code],
                    f"{shown.names[code]!r} has other features than in "
                    f"{table.place(shown.first_rows[other])}. If that is a matter of the "
                    "condition, name its column.",
                )
        features = {code: shown.features[code] for code in by_name.values()}
        places = range(len(shown.attributes))
        used = [at for at in places if any(each[at] is not None for each in features.values())]
        found = []
        for code, each in features.items():
            own = [each[at] for at in used] if shown.attributes else list(each)
            if None in own:
                table.refuse_row(shown.first_rows[code], "a feature is empty. Fill it in.")
            found.append(Stimulus(shown.names[code], [f for f in own if f is not None]))
        attributes = [shown.attributes[at] for at in used]
        stated = {
            as_spelt(category, categories, "category"): _prototype(each, attributes)
            for category, each in prototypes.items()
        }
        return Design(
            attributes=attributes, stimuli=found, categories=categories, prototypes=stated
        )


def _prototype(texts: Sequence[str], attributes: Sequence[Attribute]) -> list[Feature]:
    texts = sequence(texts[0]) if len(texts) == 1 < len(attributes) else texts
    if len(texts) != len(attributes):
        raise InputError(f"A prototype needs {len(attributes)} features, not {len(texts)}.")
    with within("A prototype"):
        return [
            number(text)
            if each.continuous
            else look_up(text, {str(value): value for value in each.values}, each.name)
            for text, each in zip(texts, attributes, strict=True)
        ]


def timing(*specs: PhaseSpec | ConditionSpec) -> dict[str, float]:
    """Return a phase's interval and deadline, each from the first of these that gives it."""
    found = {}
    for key in ("interval_ms", "deadline_ms"):
        for time in [getattr(spec, key) for spec in specs if getattr(spec, key) is not None][:1]:
            if 0 < time < PLAUSIBLE_MS[0]:
                raise InputError(f"{key} = {time:g} looks like seconds. Write {time * 1000:g}.")
            found[key] = time
    return found
