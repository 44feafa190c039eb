"""Finds what may be wrong with a study, whoever wrote it."""

from collections.abc import Iterator, Sequence

from chrest_sim.data.diagnosis import course, feedback, keys, phases, roles
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.issues import Issue
from chrest_sim.data.spec import ExperimentSpec, TaskSpec
from chrest_sim.data.tidy.table import DataTable


def diagnose(
    table: DataTable, spec: ExperimentSpec, tasks: Sequence[TaskSpec], factors: Sequence[str] = ()
) -> Iterator[Issue]:
    """Causes come before their effects, so the reply to one issue may settle later ones.

    Parameters vary by the columns in ``factors``.
    """
    sessions = Sessions.of(table, spec, tasks)
    yield from roles.two_roles(sessions)
    yield from phases.untaught_plan(sessions)
    if table.spec.outcome or "session" in table.known:
        yield from roles.varying_answers(sessions)
        yield from roles.revealing_features(sessions)
        yield from course.repeats(sessions)
    if "session" not in table.known:
        return
    yield from keys.unreadable_responses(sessions)
    yield from feedback.odd_rewards(sessions)
    yield from roles.odd_categories(sessions)
    yield from keys.below_chance(sessions)
    yield from keys.flattered(sessions)
    yield from feedback.other_feedback(sessions)
    yield from roles.falling_ratings(sessions)
    yield from phases.practice(sessions)
    yield from course.changing_categories(sessions)
    yield from course.disorder(sessions)
    yield from phases.scored_study(sessions)
    yield from phases.unstated_tests(sessions)
    yield from course.stretches(sessions, factors)
    yield from phases.untaught(sessions)
    yield from phases.untimed(sessions)
