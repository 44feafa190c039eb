"""One contract for every theory: subclass :class:`ModelContract` and set ``theory``."""

import json
import math
from itertools import islice, pairwise
from typing import ClassVar

import attrs
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.guards import OnlyPythonError
from chrest_sim.core.draws import Draws
from chrest_sim.core.engine.choice_of_engine import obstacle, run_cohort
from chrest_sim.core.engine.cohort import Responses, run_compiled, run_plain
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.experiment.experiment import Experiment, Item, Phase
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.parameters import Real
from chrest_sim.core.model.participant import StateTree
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Json
from chrest_sim.testing.strategies import experiments, models, seeds

TOLERANCE = 1e-9

seeded = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def _assert_same(fast: Responses, plain: Responses) -> None:
    np.testing.assert_array_equal(fast.taken, plain.taken)
    np.testing.assert_array_equal(fast.met, plain.met)
    pairs = [(fast.probabilities, plain.probabilities), (fast.response_ms, plain.response_ms)]
    pairs += [(values, plain.quantities[name]) for name, values in fast.quantities.items()]
    if fast.choice_ms.size:
        pairs.append((fast.choice_ms, plain.choice_ms))
    for one, other in pairs:
        np.testing.assert_allclose(one[fast.taken], other[fast.taken], rtol=1e-13, atol=TOLERANCE)


class ModelContract:
    """The tests that every theory must pass. In a pytest file, subclass it and set ``theory``.

    On generated experiments, they check that runs repeat, responses are valid, a saved or copied
    participant carries on alike, compiled code equals Python, and any claim to be deterministic
    holds.
    """

    theory: ClassVar[type[Model]]

    def _case(self, data: st.DataObject) -> tuple[Model, Experiment, int]:
        experiment = data.draw(experiments(self.theory))
        model = data.draw(models(self.theory, experiment.conditions[0].design))
        return model, experiment, data.draw(seeds)

    def test_defaults_and_search_ranges_are_legal(self) -> None:
        model = self.theory()
        assert model == self.theory().with_values(model.values())
        for name, parameter in self.theory.parameters.items():
            if isinstance(parameter, Real) and parameter.search:
                assert parameter.within(parameter.search, name) == attrs.evolve(
                    parameter, given=parameter.search
                )

    @seeded
    @given(st.data())
    def test_equal_seeds_give_equal_runs(self, data: st.DataObject) -> None:
        model, experiment, seed = self._case(data)
        assert list(Run(model, experiment, seed=seed)) == list(Run(model, experiment, seed=seed))

    @seeded
    @given(st.data())
    def test_responses_are_probabilities_and_take_time(self, data: st.DataObject) -> None:
        model, experiment, seed = self._case(data)
        categories = experiment.conditions[0].design.categories
        for trial in Run(model, experiment, seed=seed):
            if response := trial.response:
                assert len(response.probabilities) == len(categories)
                chances = response.probabilities or (1,)
                assert min(chances) >= 0
                assert math.isclose(sum(chances), 1, abs_tol=TOLERANCE)
                assert 0 <= response.time_ms < math.inf

    @seeded
    @given(st.data())
    def test_a_restored_participant_carries_on_identically(self, data: st.DataObject) -> None:
        model, experiment, seed = self._case(data)
        condition = experiment.conditions[0]
        cut = data.draw(st.integers(0, condition.trials))
        unbroken, restored = Run(model, experiment, seed=seed), Run(model, experiment, seed=seed)
        assert list(islice(unbroken, cut)) == list(islice(restored, cut))
        saved = json.dumps(restored.participant.save(), allow_nan=False)
        restored.participant = model.participant(condition.foreseen, Draws(seed))
        restored.participant.restore(json.loads(saved))
        assert restored.participant.describe() == unbroken.participant.describe()
        assert list(restored) == list(unbroken)
        assert restored.participant.save() == unbroken.participant.save()

    @seeded
    @given(st.data())
    def test_a_fork_goes_its_own_way(self, data: st.DataObject) -> None:
        model, experiment, seed = self._case(data)
        run = Run(model, experiment, seed=seed)
        run.advance(data.draw(st.integers(0, run.condition.trials)))
        before, earlier, later = run.participant.save(), run.fork(), run.fork()
        rest = list(earlier)
        assert run.participant.save() == before
        assert list(run) == rest == list(later)

    @seeded
    @given(st.data())
    def test_describing_gives_whole_parts_and_changes_nothing(self, data: st.DataObject) -> None:
        model, experiment, seed = self._case(data)
        run = Run(model, experiment, seed=seed)
        assert all(trial.learnt != "" for trial in run)
        before = run.participant.save()
        for part in run.participant.describe():
            if isinstance(part, StateTree):
                depths = [-1, *(branch.depth for branch in part.branches)]
                assert all(0 <= lower <= upper + 1 for upper, lower in pairwise(depths))
            else:
                assert all(len(row) == len(part.columns) for row in part.rows)
        assert run.participant.save() == before

    @settings(seeded, max_examples=120)
    @given(st.data())
    def test_compiled_code_equals_plain_python(self, data: st.DataObject) -> None:
        model, experiment, seed = self._case(data)
        condition = experiment.conditions[0]
        phases = [phase.name for phase in condition.phases]
        plan = Plan(
            experiment, phases[data.draw(st.integers(0, 1)) :], model.quantities, choice_times=True
        )
        if (reason := obstacle(self.theory, plan)) is not None:
            pytest.skip(reason or "the theory is not compiled")
        other = data.draw(models(self.theory, condition.design))
        both = ModelSet.of([model, other] if other.shuffles == model.shuffles else [model])
        first, cohort = data.draw(st.integers(0, 1_000)), data.draw(st.integers(-2, 9))
        sample: Json = {"seed": seed, "cohort": cohort, "participants": range(first, first + 2)}
        schedule = Schedule(plan, **sample, shuffles=model.shuffles)
        plain = run_plain(both, schedule)
        try:
            _assert_same(run_compiled(both, schedule), plain)
        except OnlyPythonError:
            # A user's model is then run by Python, but a built-in one must never need that.
            if is_built_in(self.theory):
                raise
        if self.theory.own_engine(of_choices := Plan(experiment, plan.recorded)):
            _assert_same(run_cohort(both, Schedule(of_choices, **sample)), plain)

    @seeded
    @given(st.data())
    def test_a_claim_that_one_stands_for_all_is_true(self, data: st.DataObject) -> None:
        if not self.theory.deterministic:
            pytest.skip("the theory makes no such claim")
        model, experiment, seed = self._case(data)
        condition = attrs.evolve(experiment.conditions[0], responses=(), rewards=())
        if model.reads_responses_in(condition.design):
            return
        items = [Item(stimulus.name) for stimulus in condition.design.stimuli]
        probe = Phase("probe", items, kind="test", shuffled=False)
        whole = [attrs.evolve(each, criterion=None, tolerance=None) for each in condition.phases]
        if not self.theory.ignores_order:
            whole = [attrs.evolve(p, shuffled=False) if p.shows_answers else p for p in whole]
        probed = attrs.evolve(condition, phases=[*whole, probe])
        plan = Plan(Experiment("probed", [probed]), ["probe"])
        schedule = Schedule(plan, seed=seed, cohort=0, participants=range(2))
        responses = run_plain(ModelSet.of([model]), schedule)
        for one, other in (responses.probabilities[0], responses.response_ms[0]):
            # Sums in another order round differently, and a time may be thousands of ms.
            np.testing.assert_allclose(one, other, rtol=TOLERANCE, atol=TOLERANCE)
