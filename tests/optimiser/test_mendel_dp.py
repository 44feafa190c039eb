import numpy as np
import pytest
from helpers import StopAt, small_study

from chrest_sim import (
    Chrest,
    Context,
    InputError,
    MendelDp,
    Ndsga,
    optimise,
    read_evaluations,
    report,
)
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.data.study_file.load import find_study
from chrest_sim.optimiser.evolution.driver import unarchived
from chrest_sim.optimiser.evolution.mendel_dp import breed, parent_probabilities
from chrest_sim.optimiser.problem import Problem, Scores

SPACE = Space(
    (
        Gene("rate", "rate", "real", 1, 11),
        Gene("size", "size", "integer", 1, 9),
        Gene("grain", "grain", "choice", 0, 1, options=("pattern", "epoch")),
    )
)


def children(operator):
    mothers, fathers = np.tile([2.0, 4, 0], (2000, 1)), np.tile([8.0, 8, 1], (2000, 1))
    return breed(operator, SPACE, mothers, fathers, np.random.default_rng(1))


def test_each_operator_does_what_the_paper_says():
    def kinds(operator):
        return {tuple(child) for child in children(operator).tolist()}

    assert kinds("pass-through") == {(2, 4, 0)}
    assert kinds("average") == {(5, 6, 0)}
    assert kinds("creep") == {(1.9, 4, 0), (2.1, 4, 0), (2, 3, 0), (2, 5, 0)}
    assert kinds("crossover") == {(r, s, g) for r in (2, 8) for s in (4, 8) for g in (0, 1)}
    mutants = children("mutation")
    assert ((mutants != [2, 4, 0]).sum(axis=1) <= 1).all()
    rates = mutants[mutants[:, 0] != 2, 0]
    np.testing.assert_allclose(np.quantile(rates, [0, 0.25, 0.5, 1]), [1, 3.5, 6, 11], atol=0.4)


def test_the_schedule_is_the_papers():
    chances = MendelDp().operator_probabilities
    np.testing.assert_allclose(chances(2), [0.3, 0.1, 0.01, 0.3, 0.29])
    np.testing.assert_allclose(chances(15), [0.1, 0.01, 0.1, 0.1, 0.69])
    np.testing.assert_allclose([chances(n).sum() for n in range(2, 16)], 1)


@pytest.mark.parametrize(
    ("fitness", "chances"),
    [
        ([80, 400, np.inf], [5 / 6, 1 / 6, 0]),
        ([0, 0, 3], [0.5, 0.5, 0]),
        ([np.inf, np.inf], [0.5, 0.5]),
    ],
)
def test_parents_are_accepted_by_least_fitness_over_their_own(fitness, chances):
    np.testing.assert_allclose(parent_probabilities(np.array(fitness, float)), chances)


def test_the_best_fifth_survive_with_the_mean_of_their_generations():
    def score(batches):
        noise = [[10, 30, 50][batch.cohort.id - 1] for batch in batches]
        fitness = [100 * b.points[:, :1] + n for b, n in zip(batches, noise, strict=True)]
        return [Scores(each, 0 * each) for each in fitness]

    problem = Problem({"only": SPACE}, ("task",), np.ones(1), score)
    first, second, third = (s.population["only"] for s in unarchived(MendelDp(), problem, 1, 3))
    assert set(second.ids) & set(first.ids) == set(first.ids[:6])
    assert len(third) == 30
    oldest = third[np.isin(third.ids, first.ids)]
    assert set(oldest.participants) == {30}
    np.testing.assert_allclose(oldest.fitness[:, 0] - 100 * oldest.points[:, 0], 30)


def test_it_resumes_exactly_and_reports_but_cannot_be_extended(text_only):
    study = small_study(theories=[Context, Chrest], algorithm=MendelDp(), generations=None)
    small = {"study": study, "tasks": ["aad-time"]}
    results = optimise(archive="whole.sqlite", **small)
    assert (results.generations, results.evaluations) == (15, 2 * 30 * 15)
    assert results.best("context").fits["aad-time"].fitness < 90
    with pytest.raises(KeyboardInterrupt):
        optimise(observer=StopAt(6), **small)
    assert "unfinished" in report("five-four.sqlite").read_text("utf-8")
    assert optimise(workers=1, **small) == results
    assert read_evaluations("five-four.sqlite").equals(read_evaluations("whole.sqlite"))
    with pytest.raises(InputError, match="generations is 15, not 20"):
        optimise(generations=20, **small)


def test_another_algorithm_takes_only_what_a_study_chose_for_itself():
    xor, five_four = find_study("xor"), find_study("five-four")
    assert (xor.with_search("ndsga").algorithm, xor.with_search("ndsga").generations) == (
        Ndsga(),
        None,
    )
    chosen = five_four.with_search(None, 40, population=12).with_search("mendel-dp")
    assert chosen.algorithm == MendelDp(population=12, generations=40)
    assert xor.with_search(MendelDp(generations=7)).most_generations == 7
