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

from chrest_sim.core.engine.cohort import run_cohort, run_object_models
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.experiment.experiment import Experiment, Item, Phase
from chrest_sim.core.model.parameters import Real
from chrest_sim.core.model.participant import StateTree
from chrest_sim.core.model.theory import Model
from chrest_sim.testing.strategies import experiments, models, seeds

TOLERANCE = 1e-9

seeded = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


class ModelContract:
    """What the runner, the search and the views rely on."""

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
        for trial in Run(model, experiment, seed=seed):
            if response := trial.response:
                assert len(response.probabilities) == len(
                    experiment.conditions[0].design.categories
                )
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
    def test_the_kernel_equals_the_object_model(self, data: st.DataObject) -> None:
        model, experiment, seed = self._case(data)
        condition = experiment.conditions[0]
        if self.theory.kernel(condition.design) is None:
            pytest.skip("the theory has no kernel")
        other = data.draw(models(self.theory, condition.design))
        both = [model, other] if other.shuffles == model.shuffles else [model]
        first = data.draw(st.integers(0, 1_000))
        schedule = Schedule(
            experiment,
            0,
            seed=seed,
            cohort=data.draw(st.integers(-2, 9)),
            participants=range(first, first + 2),
            record=[phase.name for phase in condition.phases],
            shuffles=model.shuffles,
        )
        fast, plain = run_cohort(both, schedule), run_object_models(both, schedule)
        np.testing.assert_array_equal(fast.taken, plain.taken)
        np.testing.assert_array_equal(fast.met, plain.met)
        np.testing.assert_array_equal(fast.response_ms[fast.taken], plain.response_ms[fast.taken])
        np.testing.assert_allclose(
            fast.probabilities[fast.taken], plain.probabilities[fast.taken], rtol=0, atol=TOLERANCE
        )

    @seeded
    @given(st.data())
    def test_a_claim_that_one_stands_for_all_is_true(self, data: st.DataObject) -> None:
        if not self.theory.deterministic:
            pytest.skip("the theory makes no such claim")
        model, experiment, seed = self._case(data)
        condition = experiment.conditions[0]
        items = [Item(stimulus.name) for stimulus in condition.design.stimuli]
        probe = Phase("probe", items, kind="test", shuffled=False)
        whole = [attrs.evolve(each, criterion=None, tolerance=None) for each in condition.phases]
        if not self.theory.ignores_order:
            whole = [attrs.evolve(p, shuffled=False) if p.shows_answers else p for p in whole]
        probed = attrs.evolve(condition, phases=[*whole, probe])
        schedule = Schedule(
            Experiment("probed", [probed]),
            0,
            seed=seed,
            cohort=0,
            participants=range(2),
            record=["probe"],
        )
        responses = run_object_models([model], schedule)
        for one, other in (responses.probabilities[0], responses.response_ms[0]):
            np.testing.assert_allclose(one, other, rtol=0, atol=TOLERANCE)
