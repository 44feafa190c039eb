from collections import Counter

import numpy as np
from scipy import stats

from chrest_sim.core.engine.draw_tables import permutations, uniforms
from chrest_sim.core.engine.draws import Draws, Purpose


def test_the_hash_is_splitmix64():
    # The generator's published first outputs from the seed 1234567.
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [Draws(1234567).at(index).key for index in range(3)] == published


def test_tables_hold_the_same_draws():
    group = Draws().at(2**63 - 1, -2, 1)
    table = uniforms(group, range(5, 8), range(3, 30, 9), Purpose.ORDER, 6)
    for row, person in enumerate(range(5, 8)):
        for column, trial in enumerate(range(3, 30, 9)):
            draws = group.at(person, trial, Purpose.ORDER)
            assert table[row, column].tolist() == [draws.uniform(index) for index in range(6)]
            assert permutations(table[row])[column].tolist() == draws.permutation(6)


def test_draws_are_uniform_and_unrelated_along_every_coordinate():
    def table(seed=1, cohort=1, purpose=Purpose.LEARN):
        return uniforms(Draws().at(seed, cohort, 0), range(300), range(100), purpose, 2)

    base = table()
    assert stats.kstest(base.ravel(), "uniform").pvalue > 0.001
    neighbours = [np.roll(base, 1, axis) for axis in range(3)]
    for other in [*neighbours, table(seed=2), table(cohort=2), table(purpose=Purpose.ORDER)]:
        assert abs(np.corrcoef(base.ravel(), other.ravel())[0, 1]) < 0.02


def test_every_order_is_equally_likely():
    seen = Counter(tuple(Draws().at(n).permutation(4)) for n in range(12_000))
    assert len(seen) == 24
    assert stats.chisquare(list(seen.values())).pvalue > 0.001
