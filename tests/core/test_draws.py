from collections import Counter

import numpy as np
from helpers import binary_design, experiment_of
from scipy import stats

from chrest_sim import Item, Moment, Phase
from chrest_sim.core.draws import Draws, Purpose
from chrest_sim.core.experiment.schedule import Plan, Schedule

PATTERNS = ["00", "01", "10", "11"]
PLAN = Plan(experiment_of(binary_design(*PATTERNS), Phase("p", map(Item, PATTERNS), blocks=25)), [])


def test_the_hash_is_splitmix64():
    # The generator's published first outputs from the seed 1234567.
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [Draws(1234567).at(index).key for index in range(3)] == published


def test_a_schedule_holds_the_same_draws():
    steps = Schedule(PLAN, seed=2**63 - 1, cohort=-2, participants=range(5, 8)).trials.steps
    for row, person in zip(steps, range(5, 8), strict=True):
        own = Draws().at(2**63 - 1, -2, 0, person)
        assert row["stimulus"][8:12].tolist() == own.at(8, Purpose.ORDER).permutation(4)
        assert row["second"].tolist() == [own.at(n, Purpose.LEARN).uniform(1) for n in range(100)]


def test_draws_are_uniform_and_unrelated_along_every_coordinate():
    def table(seed=1, cohort=1, purpose=Purpose.LEARN):
        group = Draws().at(seed, cohort, 0)
        trials = (group.at(person, trial, purpose) for person, trial in np.ndindex(300, 100))
        return np.reshape([(each.uniform(0), each.uniform(1)) for each in trials], (300, 100, 2))

    base = table()
    assert stats.kstest(base.ravel(), "uniform").pvalue > 0.001
    neighbours = [np.roll(base, 1, axis) for axis in range(3)]
    for other in [*neighbours, table(seed=2), table(cohort=2), table(purpose=Purpose.ORDER)]:
        assert abs(np.corrcoef(base.ravel(), other.ravel())[0, 1]) < 0.02


def test_every_order_is_equally_likely():
    seen = Counter(tuple(Draws().at(n).permutation(4)) for n in range(12_000))
    assert len(seen) == 24
    assert stats.chisquare(list(seen.values())).pvalue > 0.001


def test_normal_draws_are_normal_and_unrelated_to_the_others():
    moments = (Moment(0, 0, Draws().at(n)) for n in range(20_000))
    table = np.array([(m.normal(), m.normal(1), m.uniform(), m.uniform(1)) for m in moments])
    assert stats.kstest(table[:, 0], "norm").pvalue > 0.001
    assert abs(np.corrcoef([*table.T, table[:, 0] ** 2]) - np.eye(5)).max() < 0.04
