"""The methods' account of the experiments, their stimuli, and the data that were fitted."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.experiment.experiment import Condition, Item, Phase
from chrest_sim.core.experiment.stimuli import Design, Feature
from chrest_sim.core.names import counted
from chrest_sim.studies.results.snapshot import Snapshot
from chrest_sim.studies.results.terms import Terms
from chrest_sim.views.documents.paper.names import (
    attribute_name,
    bracketed,
    capitalised,
    fitness_in_full,
    quoted,
)
from chrest_sim.views.documents.wording import (
    feedback_in_words,
    grouped,
    naming,
    sentences,
    span,
    with_and,
)

MOST_CONDITIONS, MOST_LISTED = 8, 16
STUDIED = "were study trials"
OTHER_PEOPLE = "of other participants"
REASONS = {
    "by the table's where": "that were excluded beforehand",
    "by the experiment's where": "that were excluded beforehand",
    "by the task's where": "that were not selected for this analysis",
    "unanswered": "without a response",
    "for study only": "that asked for no response",
    "after the criterion": "after the learning criterion was met",
    OTHER_PEOPLE: "of participants who had none to score",
}
"""Why rows were left out: as an archive says it, and as a paper does."""
Lessons = set[tuple[tuple[Feature, ...], str]]
"""Each stimulus that has feedback, with each category that is its right answer."""


def experiments(snapshots: Sequence[Snapshot], terms: Terms) -> list[str]:
    """Return a paragraph for each. People who were fitted apart have a snapshot each."""
    paragraphs = []
    for name in snapshots[0].experiments:
        everyone = (c for each in snapshots for c in each.experiment(name).conditions)
        conditions = list({each.name: each for each in everyone}.values())
        lessons = list(map(_lessons, conditions))
        paragraphs.append(
            sentences(
                f"Experiment “{name}”." if len(snapshots[0].experiments) > 1 else "",
                terms.experiments.get(name, ""),
                _people(conditions) if conditions[0].participant else "",
                _stimuli([each.design for each in conditions]),
                _taught(conditions, lessons) if conditions[0].participant else "",
                _categories(conditions, lessons),
                _response(conditions[0].design),
                feedback_in_words(conditions),
                _rewards(conditions),
                _replay(conditions) if conditions[0].participant else _schedule(conditions),
            )
        )
    return paragraphs


def _people(sessions: Sequence[Condition]) -> str:
    trials = [sum(own) for own in grouped((c.participant, c.trials) for c in sessions).values()]
    kinds = Counter[str]()
    for session in sessions:
        for phase in session.phases:
            for item in phase.items:
                kinds[_kind_of_trial(session, phase, item)] += phase.blocks
    groups = grouped((each.group, each.participant) for each in sessions)
    sizes = (f"“{name}” (n = {len(set(people)):,})" for name, people in sorted(groups.items()))
    text = f"The data are from {counted(len(trials), 'participant')}"
    if len(groups) > MOST_CONDITIONS:
        text += f" in {len(groups):,} conditions"
    elif len(groups) > 1:
        text += f" in conditions {with_and(sizes)}"
    shares = (
        f"{count:,} {kind}" if len(kinds) > 1 else f"all {kind}" for kind, count in kinds.items()
    )
    text += f", with {span(trials)} trials each."
    study = "In a study trial, the answer was shown and not chosen." if STUDIED in kinds else ""
    return sentences(text, f"Of the {sum(trials):,} trials, {with_and(shares)}.", study)


def _kind_of_trial(session: Condition, phase: Phase, item: Item) -> str:
    if not session.has_feedback(item, phase):
        return "had no feedback"
    if (item.kind or phase.kind) == "study":
        return STUDIED
    return "had feedback"


def _taught(sessions: Sequence[Condition], lessons: Sequence[Lessons]) -> str:
    """Say how many stimuli a person learnt, where the group as a whole learnt more."""
    each = [{stimulus for stimulus, _ in own} for own in lessons]
    if max(map(len, each)) == len(set().union(*each)):
        return ""
    where = " in a problem" if _has_several_problems(sessions) else ""
    return f"Each participant was taught {span([len(own) for own in each])} of them{where}."


def _has_several_problems(sessions: Sequence[Condition]) -> bool:
    return len({each.participant for each in sessions}) < len(sessions)


def _stimuli(designs: Sequence[Design]) -> str:
    first, stimuli = designs[0], {each.features for design in designs for each in design.stimuli}
    if first.viewing:
        return "The stimuli were positions on a board."
    if first.pools:
        return "The stimuli were sequences of items, drawn anew for each simulated participant."
    if len(stimuli) == 1 and not first.patterns:
        return "The stimulus was the same on every trial."
    if not first.attributes:
        example = " ".join(map(str, first.stimuli[0].features))
        return f"There were {len(stimuli):,} stimuli, such as “{example}”."
    kinds = " or ".join(dict.fromkeys(map(_attributes, designs)))
    if first.patterns:
        return (
            f"The stimuli had {kinds}, and were drawn anew for each simulated participant as "
            "distortions of random prototypes."
        )
    return f"There were {len(stimuli):,} stimuli, with {kinds}."


def _attributes(design: Design) -> str:
    kinds = []
    for each in design.attributes:
        kind = "binary" if len(each.values) == 2 else "nominal"
        kind = "continuous" if each.continuous else kind
        kinds.append(("present-or-absent cue" if each.cue else f"{kind} attribute", each.name))
    parts = []
    for kind, names in grouped(kinds).items():
        shown = list(map(attribute_name, names))
        has_names = len(names) <= MOST_LISTED and not all(map(str.isdigit, shown))
        units = "not rescaled" if kind.startswith("continuous") else ""
        parts.append(
            bracketed(counted(len(names), kind), with_and(shown) if has_names else "", units)
        )
    return with_and(parts)


def _categories(conditions: Sequence[Condition], lessons: Sequence[Lessons]) -> str:
    """Say which stimuli were taught as which category, in each condition if they differ."""
    design = conditions[0].design
    if not design.categories or design.feedback == "reward" or design.has_stand_ins:
        return ""
    if not all(map(_is_consistent, lessons)):
        return "A stimulus did not always have the same right answer."
    groups = grouped(zip((each.group for each in conditions), lessons, strict=True))
    by_group = {group: set().union(*own) for group, own in groups.items()}
    if not all(map(_is_consistent, by_group.values())):
        among = "participants or problems" if _has_several_problems(conditions) else "participants"
        return f"The assignment of stimuli to categories differed among {among}."
    structures = grouped((_structure(design, own), group) for group, own in by_group.items() if own)
    return _by_condition(structures, "The assignment of stimuli to categories differed.")


def _lessons(condition: Condition) -> Lessons:
    design, found = condition.design, Lessons()
    for phase in condition.phases:
        for item in (each for each in phase.distinct_items if condition.has_feedback(each, phase)):
            drawn = [
                k for k, chance in zip(design.categories, item.chances, strict=False) if chance
            ]
            features = design.stimuli[design.positions[item.stimulus]].features
            key = (item.stimulus,) if design.patterns else features
            found.update((key, answer) for answer in drawn or [str(item.answer)])
    return found


def _is_consistent(lessons: Lessons) -> bool:
    return len(dict(lessons)) == len(lessons)


def _structure(design: Design, lessons: Lessons) -> str:
    """Stimuli are written out where each feature is one character, as in 0110."""
    members = grouped(sorted((answer, "".join(map(str, key))) for key, answer in lessons))
    is_short = all(len(code) == len(design.attributes) for own in members.values() for code in own)
    is_listed = is_short and len(lessons) <= MOST_LISTED and not design.patterns
    parts = (
        f"“{answer}” for {with_and(own) if is_listed else counted(len(own), 'stimulus', 'stimuli')}"
        for answer, own in members.items()
    )
    between = ", and " if len(members) == 2 else "; "
    return f"the right answer in training was {between.join(parts)}"


def _by_condition(clauses: dict[str, list[str]], otherwise: str) -> str:
    """Take each clause with the conditions of which it is true."""
    if len(clauses) < 2:
        return sentences(*(f"{capitalised(each)}." for each in clauses))
    if len(clauses) > MOST_CONDITIONS:
        return otherwise
    return " ".join(
        f"In {'conditions' if len(names) > 1 else 'condition'} {quoted(names)}, {clause}."
        for clause, names in clauses.items()
    )


def _response(design: Design) -> str:
    if design.response == "choice" and not design.scale:
        options = design.categories
        named = quoted(options) if len(options) <= MOST_LISTED else f"{len(options):,} options"
        return f"The response was a choice {'between' if len(options) == 2 else 'among'} {named}."
    responses = {
        "recall": "The response was the recall of a sequence of items.",
        "board": "The response was to rebuild each position from memory.",
    }
    return responses.get(design.response, "")


def _rewards(sessions: Sequence[Condition]) -> str:
    received = [
        reward
        for each in sessions
        for item, response, reward in zip(
            each.phases[0].items, each.responses, each.rewards, strict=False
        )
        if response and each.has_feedback(item, each.phases[0])
    ]
    return f"Rewards ranged from {min(received):g} to {max(received):g}." if received else ""


def _phases(condition: Condition) -> str:
    if viewing := condition.design.viewing:
        return (
            f"studied up to {len(viewing.practice) // viewing.board.size:,} positions, to learn at "
            f"most {viewing.nodes:,} chunks, and were tested on {viewing.arrangement} positions "
            f"shown for {with_and(f'{t / 1000:g}' for t in condition.design.exposures_ms)} s"
        )
    return f"had {', and then '.join(map(_phase, condition.phases))}"


def _phase(phase: Phase) -> str:
    kinds = Counter(item.kind or phase.kind for item in phase.items)
    trials = with_and(counted(count, f"{kind} trial") for kind, count in kinds.items())
    order = {True: "in random order", False: "in a fixed order", None: "in each theory's own order"}
    text = f"{counted(phase.blocks, 'block')} of {trials}" if phase.blocks > 1 else trials
    deadline = f"a deadline of {in_seconds(phase.deadline_ms)}" if phase.deadline_ms else ""
    text = bracketed(
        f"{text} {order[phase.shuffled]}", f"one every {in_seconds(phase.interval_ms)}", deadline
    )
    if not phase.criterion:
        return text
    blocks = f"{phase.criterion} blocks in a row" if phase.criterion > 1 else "a block"
    met = f"a summed squared error below {phase.tolerance:g}" if phase.tolerance else "no error"
    return f"up to {text}, until {blocks} had {met}"


def _schedule(conditions: Sequence[Condition]) -> str:
    clauses = grouped((f"simulated participants {_phases(each)}", each.name) for each in conditions)
    first = f"In condition “{conditions[0].name}”, {next(iter(clauses))}."
    kinds = {phase.kind for each in conditions for phase in each.phases}
    return sentences(
        _by_condition(clauses, f"{first} There were {len(conditions) - 1:,} further conditions."),
        "Test trials had no feedback." if "test" in kinds and len(kinds) > 1 else "",
    )


def _replay(sessions: Sequence[Condition]) -> str:
    text = "Each theory was given each participant's own trials and feedback, in their order"
    problems = list(Counter(each.participant for each in sessions).values())
    if max(problems) > 1:
        text += f", and began afresh in each of their {span(problems)} separate problems"
    if not any(each.responses for each in sessions):
        return f"{text}."
    return (
        f"{text}. Where a theory learns from its responses, it was given the participant's, so "
        "each prediction was for the next trial, given those before."
    )


def tasks(snapshots: Sequence[Snapshot], terms: Terms) -> str:
    """Say what was fitted and by which measure, and what was left out."""
    first, parts = snapshots[0], []
    if len(first.tasks) > 1:
        parts.append(
            f"There were {len(first.tasks)} tasks, each a set of data with a measure of fit, and "
            "parameters were estimated separately for each."
        )
    alike = grouped(((terms.task(n), task.experiment), n) for n, task in first.tasks.items())
    for (own, experiment), names in alike.items():
        where = f" of experiment “{experiment}”" if len(first.experiments) > 1 else ""
        fitnesses = with_and(fitness_in_full(first.tasks[name].fitness["name"]) for name in names)
        if len(first.tasks) == 1:
            fitted = f"The fits were to {own.data} (labelled {quoted(names)} in tables and figures)"
        else:
            fitted = f"{'Tasks' if names[1:] else 'Task'} {quoted(names)} fitted {own.data}{where}"
        measures = "measures" if names[1:] else "measure"
        parts.append(f"{fitted}, with {fitnesses} as the {measures} of fit.")
        parts.append(f"The data are from {own.source}." if own.source else "")
        is_replay = bool(first.experiments[experiment][0].get("participant"))
        accounts = ([each.tasks[name].account for each in snapshots] for name in names)
        parts += dict.fromkeys(
            _left_out(each, "trials" if is_replay else "rows") for each in accounts
        )
    return sentences(*parts)


def _left_out(accounts: Sequence[str], rows: str) -> str:
    """Take the account of each person who was fitted apart, or the one of everybody's rows."""
    used, read, reasons = 0, 0, Counter[str]()
    for account in filter(None, accounts):
        counts, _, others = account.partition("; left out: ")
        own, read = _numbers(counts)
        used += own
        named = [each.partition(" ") for each in others.removesuffix(".").split(", ") if each]
        order = [reason for _, _, reason in named]
        # What was left out before the people were told apart is in everybody's account.
        shared = order[: order.index(OTHER_PEOPLE)] if OTHER_PEOPLE in order else []
        for count, _, reason in named:
            earlier = 0 if reason in shared else reasons[reason]
            reasons[reason] = earlier + _numbers(count)[0]
    del reasons[OTHER_PEOPLE]
    reasons[OTHER_PEOPLE] = read - used - reasons.total()
    said = grouped((REASONS.get(reason, reason), n) for reason, n in reasons.items() if n)
    return naming(
        f"Of the {read:,} {rows} in the data, {used:,} were scored. The rest were {{}}.",
        (f"{sum(counts):,} {reason}" for reason, counts in said.items()),
    )


def _numbers(text: str) -> list[int]:
    return [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", text)]


def files(snapshots: Iterable[Snapshot]) -> str:
    sources = (source for each in snapshots for source in each.sources)
    digests = {name: digest for each in sources for name, digest in each["digests"].items()}
    if len(digests) > MOST_LISTED:
        return f"The data were read from {len(digests):,} files."
    named = (f"{name} (SHA-256 {digest[:12]}…)" for name, digest in digests.items())
    return naming("The data were read from {}.", named)
