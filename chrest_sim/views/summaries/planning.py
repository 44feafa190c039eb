"""How many people a design needs, and which design needs fewer."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from chrest_sim.studies.planning.next_files import names_in
from chrest_sim.studies.results.analyses import Plan, Prospect
from chrest_sim.views.summaries.screen import more, next_steps, words
from chrest_sim.views.text.formatting import Column, Section
from chrest_sim.views.text.study_words import with_and

MOST_FEATURE_CHARACTERS = 16
LOPSIDED = 0.75


def summary(found: Plan, rows: int, others: int, files: Sequence[Path] = ()) -> list[Section]:
    sections = [_needs(found)]
    if found.can_be_told_apart and found.next_study:
        sections.append(design(found, rows))
    if files:
        sections.append(words("", f"Wrote {with_and(map(str, files))}.", _renaming(found, files)))
    if found.can_be_told_apart and found.next_study and files:
        sections.append(next_steps((["optimise", files[0]], "once it has data")))
    return sections


def _renaming(found: Plan, files: Sequence[Path]) -> str:
    if not (found.can_be_told_apart and found.next_study):
        return ""
    changes = names_in(found.next_study).changes()
    if not changes:
        return ""
    return f"So that PsychoPy reads it rightly, {changes[0]} there. {files[0]} lists every change."


def answer(found: Plan) -> str:
    if not found.can_be_told_apart:
        where = "in this design" if found.unsought else "by any design that was tried"
        return f"{with_and(found.theories)} cannot be told apart {where}."
    if found.unsought:
        return f"No other design was sought, as {found.unsought}."
    if found.proposed is None or found.proposed == found.current:
        return "No better design was found."
    if not found.proposed.is_better_than(found.current):
        return (
            "The current design is not as balanced or as learnable as was asked, and none that is "
            "was found to need fewer people."
        )
    trials = Counter[str | None]()
    for role in found.proposed.design:
        trials[role.category] += role.frequency
    ((category, most),) = trials.most_common(1)
    words = (
        f"The proposed design rests on base rates: {most} of {trials.total()} training trials are "
        f"of category {category!r}. For a design that does not, add --balanced."
    )
    return words if most > LOPSIDED * trials.total() else ""


def _needs(found: Plan) -> Section:
    def cells(*, to_decide: bool) -> list[str]:
        return [_size(each, to_decide=to_decide) for each in found.prospects.values()]

    sources = dict.fromkeys(found.truths.values())
    truths = "; ".join(
        f"for {with_and(name for name, own in found.truths.items() if own == source)}, {source}"
        for source in sources
    )
    return Section(
        f"Participants needed to tell {found.theories[0]} from {found.theories[1]} "
        f"on {found.task} (seed {found.seed})",
        answer(found),
        [("design", list(found.prospects))],
        [
            ("true theory ahead", cells(to_decide=False)),
            ("and a clear winner", cells(to_decide=True)),
        ],
        footnote=(
            "With so many in each condition, that happens in 90% of experiments, whichever theory "
            f"is true. The true models are, {truths}."
        ),
    )


def _size(prospect: Prospect, *, to_decide: bool) -> str:
    if size := prospect.participants_to_decide if to_decide else prospect.participants_needed:
        return f"{size:,}"
    last = prospect.power[-2:]
    reached = min(each.decided if to_decide else each.power for each in last)
    return f"over {last[0].participants:,} ({reached:.0%} there)"


def design(found: Plan, most: int | None = None) -> Section:
    """The stimuli on which the theories disagree most come first."""
    assert found.proposed and found.next_study
    (condition,) = found.next_study.tasks[0].experiment.conditions
    apart, known = {each.stimulus: each for each in found.disagreements}, condition.design
    roles = [role for role in found.proposed.design if role.frequency or role.tested]
    roles.sort(key=lambda role: [*apart, role.stimulus].index(role.stimulus))
    shown, several = roles[:most], len(known.categories) > 2
    features = [
        " ".join(map(str, known.stimuli[known.positions[r.stimulus]].features)) for r in shown
    ]
    labels: list[Column] = [("stimulus", [role.stimulus for role in shown])]
    labels += [("features", features)] * (max(map(len, features)) <= MOST_FEATURE_CHARACTERS)
    labels += [
        ("trained", [f"{r.category} × {r.frequency}" if r.frequency else "no" for r in shown])
    ]
    labels += [("tested", ["yes" if r.tested else "no" for r in shown])] * (
        len(condition.phases) > 1
    )
    columns: list[Column] = [
        (
            theory,
            [
                f"{own.category} " * several + f"{own.predictions[theory]:.2f}" if own else "-"
                for own in (apart.get(role.stimulus) for role in shown)
            ],
        )
        for theory in found.theories
    ]
    blocks = with_and(f"{phase.blocks} of {phase.name}" for phase in condition.phases)
    predicted = "P(category)" if several else f"P({known.categories[0]})"
    return Section(
        f"The {list(found.prospects)[-1]} design, and each theory's {predicted}",
        "",
        labels,
        columns,
        footnote=f"Blocks: {blocks}. {more(len(roles), len(shown), 'stimuli')}".strip(),
    )


def details(found: Plan) -> list[Section]:
    tables = [
        Section(
            f"Power of the {name} design, from {found.data_sets:,} data sets each",
            "How often the true theory is ahead and, in brackets, a clear winner.",
            [("participants", [f"{each.participants:,}" for each in prospect.power[::2]])],
            [
                (
                    f"{truth} is true",
                    [
                        f"{e.power:.0%} ({e.decided:.0%})"
                        for e in prospect.power
                        if e.truth == truth
                    ],
                )
                for truth in found.theories
            ],
        )
        for name, prospect in found.prospects.items()
    ]
    return [_needs(found), *([design(found)] if found.next_study else []), *tables]
