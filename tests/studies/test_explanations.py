"""What a search says of parameters and of its own convergence, where the answers are known."""

import math

import numpy as np
import pytest
from helpers import binary_design, printed, small_study, taught

from chrest_sim import (
    SSE,
    ChoiceProportion,
    Model,
    Ndsga,
    Ndsga2005,
    Participant,
    Response,
    Study,
    Task,
    choice,
    optimise,
    read_results,
    real,
    theory,
)
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.optimiser.analysis.sensitivity import importance


def ishigami(points):
    x, y, z, _ = points.T
    return (np.sin(x) + 7 * np.sin(y) ** 2 + 0.1 * z**4 * np.sin(x))[:, None]


CUBE = Space(tuple(Gene(name, name, "real", -math.pi, math.pi) for name in "xyzw"))


@pytest.mark.parametrize("seed", range(5))
def test_the_indices_of_the_ishigami_function_are_the_analytic_ones(seed):
    (found,) = importance(CUBE, ishigami, 10_000, seed)
    for name, exact in {"x": 0.5576, "y": 0.4424, "z": 0.2437, "w": 0}.items():
        assert found.total[name].share == pytest.approx(exact, abs=2 * found.total[name].se)
        assert found.total[name].se < 0.07
    assert found.groups == (("x", "z"),)


def test_a_small_budget_drops_the_pairs_and_then_everything():
    asked = []
    (found,) = importance(CUBE, lambda at: asked.append(len(at)) or ishigami(at), 300, 1)
    assert (found.groups, asked) == (None, [160])
    assert importance(CUBE, ishigami, 150, 1) is None


def test_failures_and_flat_tasks_give_finite_indices():
    def score(points):
        return np.column_stack([np.where(points[:, 0] > 3, np.nan, points[:, 0]), 0 * points[:, 0]])

    sloped, flat = importance(CUBE, score, 2_000, 1)
    assert sloped.total["x"].share == pytest.approx(1, abs=0.1)
    assert 100 < sloped.rows < 128
    assert {index.share for index in flat.total.values()} == {0}


@theory
class MadeUp(Model):
    """One item shows ``alone``, and the others the product of ``left`` and ``right``."""

    ignores_order = True
    alone: float = real(0.5, valid=(0, 1), search=(0, 1))
    left: float = real(0.5, valid=(0, 1), search=(0, 1))
    right: float = real(0.5, valid=(0, 1), search=(0, 1))
    dummy: float = real(0.5, valid=(0, 1), search=(0, 1))

    def chance(self, stimulus):
        return self.alone if stimulus.name == "00" else self.left * self.right

    def participant(self, design, draws):
        return Stateless(self)


@theory
class Switch(Model):
    ignores_order = True
    setting: str = choice("low", "high")

    def chance(self, stimulus):
        return 0.2 if self.setting == "low" else 0.8

    def participant(self, design, draws):
        return Stateless(self)


class Stateless(Participant):
    def __init__(self, model):
        self.model = model

    def respond(self, stimulus, now):
        chance = self.model.chance(stimulus)
        return Response(probabilities=(chance, 1 - chance), time_ms=0)

    def learn(self, stimulus, answer, now):
        return "nothing"

    def describe(self):
        return ()

    def save(self):
        return {}

    def restore(self, state):
        pass


def made_up_study(*theories, **settings):
    """Two items that the theories treat alike disagree, so that no fit to all is perfect."""
    design = binary_design("00", "01", "11")
    experiment = taught(design, [("00", "A")])
    human = {"00": 0.0, "01": 0.2, "11": 0.4}
    measure = ChoiceProportion("test", "A")
    tasks = [
        Task("first", experiment, measure, {"00": 0.0}, SSE()),
        Task("all", experiment, measure, human, SSE()),
    ]
    return Study("made-up", theories, tasks, response_stage=False, **settings)


def test_a_predictive_parameter_an_interacting_pair_and_a_dummy_are_named_rightly():
    study = made_up_study(MadeUp, algorithm=Ndsga(population=20), generations=40)
    results = optimise(study)
    assert {each.parameter for each in results.predictive if each.task == "first"} == {"alone"}
    assert results.free_parameters("made-up") == ["dummy"]

    first, both = (results.explanation("made-up", task) for task in ("first", "all"))
    assert first.near_best.unconstrained == ("left", "right", "dummy")
    assert first.importance.total["alone"].share == pytest.approx(1, abs=0.1)
    assert both.importance.total["dummy"].share == 0
    assert both.importance.groups == (("left", "right"),)
    (pair,) = both.near_best.trade_offs
    assert (pair.genes, pair.correlation < -0.8) == (("left", "right"), True)
    # 5% of the least SSE, 0.02, allows alone² up to 0.001.
    assert both.near_best.ranges["alone"] == pytest.approx((0, math.sqrt(0.001)), abs=0.003)
    assert both.convergence.verdict == "converged"

    assert "No task constrains dummy." in printed(results)
    assert read_results("made-up.sqlite") == results


def verdicts(results, theory):
    return {e.convergence.verdict for e in results.explanations if e.theory == theory}


def test_a_short_or_unrefined_search_has_not_converged_unless_it_tried_every_model():
    short = optimise(made_up_study(MadeUp, Switch, generations=4), archive="short.sqlite")
    assert verdicts(short, "switch") == {"converged"}
    assert "improving" in verdicts(short, "made-up")
    assert "1 improving" in printed(short)

    results = optimise(small_study(algorithm=Ndsga2005(population=8, participants=20)))
    assert all("converged" not in verdicts(results, theory) for theory in results.searched)
    assert "stalled" in {each.convergence.verdict for each in results.explanations}
    assert "stalled" in printed(results)


def test_the_default_run_converges_and_finds_chrests_times_trading_off(default_run):
    results = read_results(default_run)
    for fit in results.explanations:
        is_far_behind = fit.verdict == "beaten" and fit.difference > fit.fitness / 3
        assert fit.convergence.verdict in ("converged", "stalled" if is_far_behind else "")
    times = results.explanation("chrest", "aad-time")
    assert {"reaction_ms", "sorting_ms"} <= set(times.importance.groups[0])
    assert ("reaction_ms", "sorting_ms") in [pair.genes for pair in times.near_best.trade_offs]
    assert results.explanation("context", "sse-avg").near_best.unconstrained == ("response_ms",)
