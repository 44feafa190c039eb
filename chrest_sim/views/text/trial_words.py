"""A trial in plain words."""

from collections.abc import Mapping

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.engine.runner import Run, Trial
from chrest_sim.core.experiment.boards import Board
from chrest_sim.studies.simulation.trial_table import in_words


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
    feedback = "none" if trial.learnt is None else str(in_words(trial.answer))
    return [
        ("Stimulus", f"{trial.stimulus.name}: {parts}"),
        ("Response", _response(run, trial)),
        ("Feedback", feedback),
        ("Learnt", trial.learnt or "nothing: there was no feedback"),
    ]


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
    return f"{given}{how}{after}{verdict}{named}"
