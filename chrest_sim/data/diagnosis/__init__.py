"""Finds what may be wrong with a study of single trials, whoever wrote it."""

from collections.abc import Iterator, Sequence

from chrest_sim.data.diagnosis import course, feedback, keys, order, phases, roles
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
    for check in (roles.two_roles, roles.varying_answers, roles.revealing_features, course.repeats):
        yield from check(sessions)
    if not spec.replay:
        return
    yield from keys.unreadable_responses(sessions)
    yield from roles.odd_categories(sessions)
    yield from keys.below_chance(sessions)
    yield from roles.scores(sessions)
    yield from phases.practice(sessions)
    yield from course.changing_categories(sessions)
    yield from order.disorder(sessions)
    yield from phases.scored_study(sessions)
    yield from feedback.unstated_tests(sessions)
    yield from course.stretches(sessions, factors)
    yield from phases.untaught(sessions)
    yield from phases.untimed(sessions)
