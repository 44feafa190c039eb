"""One model as text: its parameters, its predictions, and a participant's trials and state."""

from collections.abc import Mapping, Sequence

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.engine.runner import Run, Trial
from chrest_sim.core.experiment.boards import Board
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.model_set import AnyModel, values_used
from chrest_sim.core.model.participant import Branch, StateTable, StateTree
from chrest_sim.core.model.theory import Model
from chrest_sim.studies.simulation.predictions import ItemPrediction, Predictions
from chrest_sim.studies.simulation.trial_table import in_words
from chrest_sim.theories.chrest.graph.moves import MoveChoice
from chrest_sim.theories.chrest.graph.network import as_text
from chrest_sim.views.documents.blocks import Block, Heading, Table, Verbatim
from chrest_sim.views.documents.wording import estimate, grouped, number, parameter

NEW_MARK = "◀ new"
VISITED_MARK = "●"
MOST_ROWS = 200


def settings(model: AnyModel, *designs: Design) -> str:
    return " ".join(f"{name}={parameter(v)}" for name, v in values_used(model, designs).items())


def of_model(model: Model) -> list[Block]:
    values = model.values()
    rows = [[name, parameter(values[name]), p.unit, p.doc] for name, p in model.parameters.items()]
    table = Table(["parameter", "value", "unit", "meaning"], rows, labels=4)
    return [Heading(model.name), table if rows else "It has no parameters."]


def of_predictions(found: Predictions) -> list[Block]:
    blocks: list[Block] = [
        Heading(f"{found.model.name} on {found.experiment}, seed {found.seed}"),
        settings(found.model, *found.designs),
        f"Participants: {found.participants:,}. Trials: {found.trials_simulated:,}.",
    ]
    conditions = grouped((item.condition, item) for item in found.items)
    label = "seconds" if found.designs[0].viewing else "item"
    for name, items in conditions.items():
        where = f" of {name}" if len(conditions) > 1 else ""
        chances = (f"P({category})" for category in items[0].probabilities)
        blocks += [
            Heading(f"Means in the last phase{where}, ± standard error where they vary"),
            Table([label, *chances, *items[0].quantities, "response (ms)"], list(map(_row, items))),
        ]
    if found.learning:
        rows = [
            [e.condition, e.phase, estimate(e.blocks, e.blocks_se), f"{e.failures:.1%}"]
            for e in found.learning
        ]
        blocks += [
            Heading("Learning to criterion"),
            "Whoever fails counts with all the phase's blocks.",
            Table(["condition", "phase", "mean blocks", "failures"], rows, labels=2),
        ]
    return blocks


def _row(item: ItemPrediction) -> list[str]:
    row = [item.name]
    for category, chance in item.probabilities.items():
        se = (item.probabilities_se or {}).get(category, 0)
        row.append(f"{chance:.4f} ± {se:.4f}" if se > 1e-9 else f"{chance:.4f}")
    row += [estimate(v, (item.quantities_se or {}).get(k)) for k, v in item.quantities.items()]
    row.append("" if item.response_ms is None else estimate(item.response_ms, item.response_ms_se))
    return row


def of_state(part: StateTable | StateTree) -> list[Block]:
    """It knows no theory, only tables and trees."""
    title = Heading(part.title)
    if isinstance(part, StateTree):
        lines = tree_lines(part.branches)
        more = f"and {len(lines) - MOST_ROWS:,} more" if len(lines) > MOST_ROWS else ""
        return [title, Verbatim("\n".join(lines[:MOST_ROWS]) or "(none yet)"), more]
    table = Table(part.columns, [list(map(cell, r)) for r in part.rows], labels=len(part.columns))
    return [title, table.shortened(MOST_ROWS) if part.rows else "(none yet)"]


def cell(value: str | float) -> str:
    return number(value) if isinstance(value, float) else str(value)


def tree_lines(branches: Sequence[Branch]) -> list[str]:
    """Return a line per branch. The marks are characters, so they need no colour."""
    lines: list[str] = []
    # Read from the bottom, a depth is open while a later sibling is still to be joined.
    open_depths: set[int] = set()
    for branch in reversed(branches):
        guides = "".join("│  " if d in open_depths else "   " for d in range(1, branch.depth))
        if branch.depth:
            guides += "├" if branch.depth in open_depths else "└"
            guides += f"{VISITED_MARK if branch.visited else '─'} "
        open_depths = {depth for depth in open_depths if depth < branch.depth} | {branch.depth}
        lines.append(f"{guides}{branch.label}{f'  {NEW_MARK}' if branch.new else ''}")
    return lines[::-1]


def who(run: Run) -> str:
    condition = f" ({run.condition.name})" if len(run.experiment.conditions) > 1 else ""
    return (
        f"{run.model.name} on {run.experiment.name}{condition}, "
        f"seed {run.seed}, participant {run.number}"
    )


def when(run: Run, trial: Trial | None) -> str:
    if trial is None:
        return f"Before trial {run.progress.trials + 1:,} · clock {in_seconds(run.time_ms)}"
    at_most = "at most " if any(phase.criterion for phase in run.condition.phases) else ""
    planned = run.condition.trials + run.progress.extra_trials
    return (
        f"Trial {trial.number:,} of {at_most}{planned:,} · {trial.phase}, block {trial.block} · "
        f"clock {in_seconds(trial.start_ms)}"
    )


def events(run: Run, trial: Trial) -> list[tuple[str, str]]:
    """Return what was shown, answered, fed back and learnt, each with its heading."""
    if viewing := run.condition.design.viewing:
        return _board_events(viewing.board, trial)
    attributes, features = run.condition.design.attributes, trial.stimulus.features
    names = [f"{attribute.name}=" for attribute in attributes] or [""] * len(features)
    parts = " ".join(f"{name}{feature}" for name, feature in zip(names, features, strict=True))
    return [
        ("Stimulus", f"{trial.stimulus.name}: {parts}"),
        ("Response", _response(run, trial)),
        ("Feedback", _feedback(run, trial)),
        ("Learnt", trial.learnt or "nothing: there was no feedback"),
    ]


def _feedback(run: Run, trial: Trial) -> str:
    if (told := trial.feedback) is None:
        return "none"
    words, kind = str(in_words(told.answer)), run.design.feedback
    if kind == "reward":
        words = f"a reward of {told.reward:g}"
    elif kind == "right-or-wrong" and told.given is not None:
        words = "right" if told.correct else "wrong"
    if run.learns_from_person:
        return f"{words}, for the person's response: {told.given or 'none'}"
    return words


def _board_events(board: Board, trial: Trial) -> list[tuple[str, str]]:
    assert trial.response is not None
    shown = board.fen(board.position_of(map(str, trial.stimulus.features)))
    return [
        ("Shown", f"for {trial.stimulus.name} s: {shown}"),
        ("Rebuilt", board.fen(board.position_of(trial.response.items))),
        ("Score", recall_in_words(trial.response.quantities)),
    ]


def recall_in_words(scores: Mapping[str, float]) -> str:
    others = (f"{name.replace('_', ' ')} {n:.3g}" for name, n in scores.items() if name != "recall")
    return f"{scores['recall']:.0f}% right; {', '.join(others)}"


def choice_in_words(choice: MoveChoice) -> str:
    if not choice.legal:
        return f"{choice.side} has no legal move: the game is over"
    if not choice.moves:
        return f"No chunk in short-term memory is linked to a legal move for {choice.side}"
    return f"{choice.side} plays {choice.moves[0].move}"


def choice_blocks(choice: MoveChoice, seed: int) -> list[Block]:
    rows = [
        (each.move, " ".join(f"#{c.node}" for c in each.chunks), str(each.votes), f"{each.weight}")
        for each in choice.moves
    ]
    chunks = {chunk.node: chunk.contents for each in choice.moves for chunk in each.chunks}
    is_blank = choice.legal and not choice.moves
    return [
        Heading(choice_in_words(choice)),
        Table(("move", "chunks", "votes", "weight"), rows, labels=2),
        *(f"#{node} was recognised by {as_text(items)}" for node, items in chunks.items()),
        "Try another seed, or learn from more games or passes." if is_blank else "",
        Verbatim(f"Seed {seed}, in {choice.fen}"),
    ]


def _response(run: Run, trial: Trial) -> str:
    if trial.response is None:
        return "none asked for"
    chances = trial.response.probabilities
    how = ""
    if trial.late:
        how = " (too slow, so a guess)"
    elif len(chances) > 1 and min(chances) == max(chances):
        how = " (a guess)"
    elif chances and max(chances) < 1:
        pairs = zip(run.condition.design.categories, chances, strict=True)
        how = f" ({', '.join(f'P({name}) = {chance:.2f}' for name, chance in pairs)})"
    verdict = {True: ", right", False: ", wrong", None: ""}[trial.correct]
    time_ms = run.model.timed(trial.response.time_ms)
    after = "" if time_ms is None else f" after {time_ms:,.0f} ms"
    given = "a rating" if trial.given is None else in_words(trial.given) or "nothing"
    named = "".join(f"; {name} {value:.4g}" for name, value in trial.response.quantities.items())
    named += "" if trial.rating is None else f"; rating {trial.rating:g}"
    return f"{given}{how}{after}{verdict}{named}"
