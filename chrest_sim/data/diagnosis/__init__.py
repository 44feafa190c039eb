"""Finds what may be wrong with a study of single trials, whoever wrote it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from chrest_sim.data.diagnosis import course, keys, phases, roles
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
    checks: list[Callable[[Sessions], Iterator[Issue]]] = [
        roles.two_roles,
        roles.varying_answers,
        roles.revealing_features,
        course.repeats,
    ]
    if spec.replay:
        checks += [
            keys.unreadable_responses,
            roles.odd_categories,
            keys.below_chance,
            roles.scores,
            phases.practice,
        ]
        checks += [course.changing_categories, course.disorder, phases.scored_study]
        checks += [
            phases.feedback,
            partial(course.stretches, factors=factors),
            phases.untaught,
            phases.untimed,
        ]
    for check in checks:
        yield from check(sessions)
