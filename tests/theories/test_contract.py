"""Every built-in theory passes the contract, and the contract can fail."""

import attrs
import numpy as np
import pytest
from helpers import Rote, by_each_engine
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from chrest_sim import Exit, five_four, theory
from chrest_sim.testing import ModelContract
from chrest_sim.testing.contract import seeded
from chrest_sim.theories import built_in_theories

for each in [*built_in_theories().values(), Rote]:
    name, marks = f"Test{each.__name__}", [] if each is Rote else [pytest.mark.slow]
    globals()[name] = type(name, (ModelContract,), {"theory": each, "pytestmark": marks})


@pytest.fixture(autouse=True)
def few_shifts_in_generated_models(request, monkeypatch):
    """EXIT's most, 1,000 a trial, take Python minutes over long experiments. See the next test."""
    if getattr(request.cls, "theory", None) is Exit:
        fewer = attrs.evolve(Exit.parameters["shifts"], valid=(0, 40))
        monkeypatch.setitem(Exit.parameters, "shifts", fewer)


@pytest.mark.slow
def test_exit_is_compiled_to_the_same_numbers_with_the_most_shifts():
    most = int(Exit.parameters["shifts"].valid[1])
    models = [Exit(shifts=most), Exit(shifts=most, shift_rate=1_000, variant="catlearn")]
    _, fast, plain = by_each_engine(models, five_four(blocks=2))
    np.testing.assert_allclose(fast.probabilities, plain.probabilities, rtol=1e-13, atol=1e-9)


def test_a_false_claim_to_ignore_order_is_caught():
    @theory
    class Boastful(Rote):
        ignores_order = True

    contract = type("Contract", (ModelContract,), {"theory": Boastful})()
    check = ModelContract.test_a_claim_that_one_stands_for_all_is_true.hypothesis.inner_test

    @settings(seeded, phases=[Phase.generate], report_multiple_bugs=False)
    @given(st.data())
    def without_shrinking(data):
        check(contract, data)

    with pytest.raises(AssertionError):
        without_shrinking()
