"""Every built-in theory passes the contract, and the contract can fail."""

import pytest
from helpers import Rote
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from chrest_sim import theory
from chrest_sim.testing import ModelContract
from chrest_sim.testing.contract import seeded
from chrest_sim.theories import built_in_theories

for each in [*built_in_theories().values(), Rote]:
    name, marks = f"Test{each.__name__}", [] if each is Rote else [pytest.mark.slow]
    globals()[name] = type(name, (ModelContract,), {"theory": each, "pytestmark": marks})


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
