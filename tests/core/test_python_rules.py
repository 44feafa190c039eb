"""A user's compiled steps give what Python gives, or are refused, or are run by Python."""

import math
import random
from functools import cache
from pathlib import Path
from textwrap import indent

import numba
import numpy as np
import pytest
from helpers import TINY_EXPERIMENT, by_each_engine

from chrest_sim import (
    ArrayModel,
    ChoiceProportion,
    InputError,
    Run,
    evaluate,
    five_four,
    load_study,
    optimise,
    real,
    simulate,
    theory,
    trial_table,
)
from chrest_sim.core.compiler.guards import OnlyPythonError
from chrest_sim.core.compiler.python_rules import ByPythonsRules
from chrest_sim.core.engine.choice_of_engine import obstacle, run_cohort
from chrest_sim.core.engine.cohort import run_compiled, run_plain
from chrest_sim.core.experiment.schedule import Plan
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.studies.scoring.jobs import Job, Site

SHORT = five_four(blocks=2)


@cache
def step_of(lines, *, compiled):
    """Return a function that runs whichever of these lines it is asked for."""
    scope = {"np": np, "math": math}
    cases = (f" if case == {n}:\n{indent(line, '  ')}\n" for n, line in enumerate(lines))
    exec("def step(w, v, n, b, x, zero, k, case):\n" + "".join(cases), scope)
    compile_it = numba.njit(
        pipeline_class=ByPythonsRules, error_model="numpy", no_cfunc_wrapper=True
    )
    return compile_it(scope["step"]) if compiled else scope["step"]


def outcome(line, *, compiled, among=()):
    """Run a line on some arrays and numbers. Return the arrays, or the error.

    The lines that it is ``among`` are compiled with it, once for them all.
    """
    lines = among if line in among else (line,)
    step = step_of(lines, compiled=compiled)
    arrays = np.arange(9.0).reshape(3, 3) ** 2, np.array([0.1, 0.2, 0.3]), np.arange(3)
    try:
        with np.errstate(all="ignore"):
            step(*arrays, np.array([True, True, False]), 0.5, 0.0, 3, lines.index(line))
    except Exception as error:
        return error
    return np.concatenate([each.ravel() for each in arrays])


ALIKE = (
    "w -= w[0]\nv[1:] += v[:-1]\nw += w.T\nv *= v[::-1]",
    "np.subtract(w, w[1], w)\nfor row in w: row /= w[:, 0]",
    "v[0] = v[1] / zero\nv[1] = zero / w.min()\nv[2] = (-v[2]) ** x",
    "v[0] = int(b[0]) + int(b[1]) + (x > 0) * k + b[0] * b[1] + math.exp(-math.inf)",
    "v[:] = ((v > 0.15) + (v > 0)) * v",
    # The comprehension in the last line makes numba look for dead code in these too.
    "for row in w: row[0] = x",
    "v[0] = 1\nnp.log(v, v)",
    "for i in range(k): y = x * i\nv[0] = y + sum([each for each in v])",
)


@pytest.mark.parametrize("line", ALIKE)
def test_these_have_pythons_meaning_when_compiled(line):
    found = outcome(line, compiled=True, among=ALIKE)
    np.testing.assert_allclose(found, outcome(line, compiled=False))


RAISING = (
    "v[0] = math.log(zero)",
    "v[0] = math.sqrt(-x)",
    "v[0] = 1 / (1 + math.exp(2000 * x))",
    "v += w[0, :2]",
    "v[0] = v[b[:2]].sum()",
)


@pytest.mark.parametrize("line", RAISING)
def test_what_python_raises_is_raised(line):
    assert isinstance(outcome(line, compiled=False), ValueError | OverflowError | IndexError)
    found = outcome(line, compiled=True, among=RAISING)
    assert isinstance(found, ValueError | OverflowError | IndexError)


ONLY_PYTHONS = (
    "v[0] = math.exp(-1 / zero)",
    "v[0] = k % (k - 3)",
    "v[0] = abs((-x) ** x)",
    "v[0] = k * 4_000_000_000_000_000_000 % 7",
    "v[0] = k**45 % 7",
    "v[0] = len(np.array([i for i in range(k - 5)]))",
    "n[0] = 1\nn[n] = 2",
    "v[0] = (1 << 22 * k) % 7",
    "v[0] = int(x * 1e30) % 7",
    "if x > 1: y = x\nv[0] = y",
)
# The kinds of small integer in a function limit each other, so these are compiled apart.
SMALL_INTEGERS = "v[0] = np.int8(100) * k", "v[0] = (np.uint32(k) - 1) - 5"


@pytest.mark.parametrize("line", ONLY_PYTHONS + SMALL_INTEGERS)
def test_compiled_code_gives_up_where_only_python_knows(line):
    assert isinstance(outcome(line, compiled=True, among=ONLY_PYTHONS), OnlyPythonError)


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("v[0] = b[0] + b[1]", "int"),
        ("v[0] = (v[0] > 0) * b[1] + b[0]", "int"),
        ("y = 2\nif x: y = b[0]\nv[0] = y + b[1]", "int"),
        ("v[0] = ~(x > 0)", "not"),
        ("v[0] = b[0] is True", "=="),
        ("v[0] = pow(k, -k)", "2.0"),
        ("v[0] = v.astype(np.float32)[0] * x", "float32"),
        ("v[:] = n.astype(np.uint8) - 1", "unsigned"),
        ("v[:] = np.argsort(b)", "mergesort"),
        ("v[:] = n.argsort(kind='quicksort')", "mergesort"),
        ("v[0] = sorted([3, 1], key=lambda each: 0)[0]", "mergesort"),
        ("v[:] = np.clip(n, 0.5, 10)", "1.0 *"),
        ("v[:] = np.diag(w)", "view"),
        ("v[:] = w[0] // 0.1", "np.floor"),
        ("h = [0, 1]\nh += [x]\nv[0] = h[2]", "extend"),
        ("for each in {9, k, 16}: v[0] = each", "set"),
        ("v[0] = round(2.175 + x, 2)", "np.round"),
        ("np.clip(v[:-1], 0, 1, v[1:])", "out"),
        ("v.flat[9] = 1", "ravel"),
        ("try: v[0] = 1 / zero\nexcept Exception: v[0] = 2", "if"),
        ("v[0] = isinstance(n[0], int)", "isinstance"),
    ],
)
def test_the_rest_is_not_compiled(line, cure):
    assert cure in str(outcome(line, compiled=True)).partition("Refused: ")[2].splitlines()[0]


THEORY = """
import math
import numpy as np
from chrest_sim import ArrayModel, real, theory
{head}
@theory
class Made(ArrayModel):
    rate: float = real(0.2, valid=(0, 1), search=(0.05, 0.5))
    rare: float = real(0.0, valid=(0, 1))

    def state(self, design):
        return {{"w": np.zeros((4, 4)), "count": 0}}

    def workspace(self, design):
        return {{"kept": np.zeros(4)}}

    def respond(self, person, seen, response, now):
        for k in range(2):
            response.strengths[k] = 2 + math.tanh((person.w[k] * (seen.features + 1)).sum())

    def learn(self, person, seen, answer, now):
        w, kept = person.w, person.kept
        for i in range(4):
            w[answer, i] += self.rate * (seen.features[i] - w[answer, i])
        {body}
"""


def made(body, head=""):
    Path("made.py").write_text(THEORY.format(head=head, body=body.replace("\n", "\n        ")))
    return find_any_theory("made.py")


SQUARES = "w", "w.T", "w[::-1]", "w[:, ::-1]"
ROWS = "w[0]", "w[answer]", "w[:, 1]", "w[1, ::-1]", "kept"
PARTS = "w[0, 1:]", "w[0, :-1]", "w[1:, 0]", "w[:-1, 0]"
UPDATES = "{} += {}", "{} -= {}", "{} *= {}", "{0}[:] = {1}", "np.subtract({0}, {1}, {0})"
HAZARDS = (
    "w[0, 0] += (w[0, 1] > 0) + (w[1, 1] > 0)",
    "w[1, 0] += 2 ** -person.count",
    "w[0, 0] += (person.count + 3) * 4_000_000_000_000_000_000 % 7",
    "w[1, 1] += abs((-self.rate) ** 0.5)",
)


def rare_branches(seed):
    """Each of several lines runs in few trials, and by default in none."""
    rng, lines = random.Random(seed), []
    for _ in range(6):
        targets, sources = rng.choice([(SQUARES, SQUARES + ROWS), (ROWS, ROWS), (PARTS, PARTS)])
        update = rng.choice(UPDATES).format("view", rng.choice(sources))
        lines.append(f"view = {rng.choice(targets)}; {update}".replace("view", f"v{len(lines)}"))
    lines += [HAZARDS[seed // 2 % len(HAZARDS)]] if seed % 2 else []
    # The first rehearsals end before this, so only the compiler can have got it right.
    late = "person.count += 1\nif person.count > 3 and self.rare > 0.999:\n"
    return late + "\n".join(f"    if now.uniform({n}) < 0.1: {x}" for n, x in enumerate(lines))


@pytest.mark.parametrize("seed", [0, 1, 2, 5])
def test_generated_theories_with_rare_branches_and_overlapping_updates_agree(seed):
    kind = made(rare_branches(seed))
    found, plain = by_each_engine([kind(rare=1)], SHORT, 30, [run_cohort, run_plain])
    (usual,) = by_each_engine([kind()], SHORT, 30, [run_plain])
    np.testing.assert_allclose(found.probabilities, plain.probabilities, rtol=1e-9)
    assert abs(plain.probabilities - usual.probabilities).max() > 0.01
    assert seed % 2 or obstacle(kind, Plan(SHORT, ["test"])) is None


def test_only_the_model_that_compiled_code_gives_up_on_is_run_by_python():
    kind = made(rare_branches(5))
    models, site = [kind(), kind(rare=1)], Site.of(SHORT, 0, [ChoiceProportion("test", "A")])
    (tally,) = Job(ModelSet.of(models), site, 1, 0, np.array([0, 5])).run().tallies
    (plain,) = by_each_engine(models, SHORT, 5, [run_plain])
    assert obstacle(kind, site.plan) is None
    np.testing.assert_allclose(tally.means(), plain.probabilities[:, :, -16:, 0].mean(axis=1))


@theory
class Leaky(ArrayModel):
    """At one value, it keeps what it learns in a workspace that is too large to be copied."""

    rate: float = real(0.5, valid=(0, 1), search=(0, 1))

    def workspace(self, design):
        return {"kept": np.zeros(10_000)}

    def respond(self, person, seen, response, now):
        response.strengths[0], response.strengths[1] = 1 + person.kept[0], 9.1 - 9 * self.rate

    def learn(self, person, seen, answer, now):
        if self.rate > 0.99:
            person.kept[0] += 0.01


def test_the_model_that_is_simulated_is_rehearsed_and_then_run_by_python():
    assert obstacle(Leaky, Plan(SHORT, ["test"])) is None
    found = simulate(Leaky(rate=0.995), SHORT, participants=50).items[0].probabilities["A"]
    assert found == pytest.approx(1.18 / (1.18 + 0.145))


def test_the_model_that_a_search_would_report_is_rehearsed():
    study = TINY_EXPERIMENT.replace("0.9", "1").replace("0.2", "1")
    Path("s.toml").write_text(
        f"response_stage = false{study}\n[search]\npopulation = 8\nfresh_participants = 100"
    )
    study = load_study("s.toml", theories=[Leaky])
    (fit,) = evaluate(Leaky(rate=0.995), study).values()
    assert fit.predictions[0] == pytest.approx(1.025 / (1.025 + 0.145), abs=1e-3)
    with pytest.raises(InputError, match="compiled = False"):
        optimise(study, generations=15)


def test_a_theory_may_ask_not_to_be_compiled():
    plain = theory(type("Plain", (Leaky,), {"compiled": False}))
    assert obstacle(plain, Plan(SHORT, ["test"])) == ""


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("", "if self.rare: w[0, 0] = np.random.random()"),
        ("", "w[0, 0] = np.random.default_rng().normal()"),
        ("", "import random; w[0, 0] = random.random()"),
        ("", "from numpy.random import rand; w[0, 0] = rand()"),
        ("from numpy import random as chance", "w[0, 0] = chance.rand()"),
        ("from numpy.random import normal", "w[0, 0] = normal()"),
        ("from random import random", "w[0, 0] = random()"),
        ("rng = np.random.default_rng(1)", "w[0, 0] = rng.random()"),
        ("def chance(): return np.random.rand()", "w[0, 0] = chance()"),
        ("from scipy import stats", "w[0, 0] = stats.norm.rvs()"),
        ("", "import numpy as xp; w[0, 0] = xp.random.rand()"),
        ("TABLE = np.random.rand(4)", "w[0] = TABLE"),
    ],
)
def test_other_random_numbers_are_refused_as_the_theory_is_read(head, body):
    with pytest.raises(InputError, match=r"made\.py.*now\.uniform"):
        made(body, head)


@pytest.mark.parametrize("use", [simulate, evaluate, trial_table, lambda model: Run(model, SHORT)])
def test_they_are_refused_in_a_class_too(use):
    @theory
    class Lucky(Leaky):
        rng = np.random.default_rng()

        def state(self, design):
            return {"bias": self.rng.normal()}

    with pytest.raises(InputError, match="would not follow the seed"):
        use(Lucky())


def test_chance_that_the_code_does_not_show_is_found_by_running_it_twice():
    with pytest.raises(InputError, match="other answers when run again"):
        simulate(made("w[0, 0] = uuid.uuid4().int / 2**128", "import uuid")(), SHORT)


def test_a_fixed_table_and_a_name_like_random_are_no_chance():
    kind = made("person.random = np.exp(TABLE[0])", "TABLE = np.random.default_rng(1).random(4)")
    assert kind.name == "made"


def test_a_helper_that_changes_an_array_does_so_in_its_turn_and_numpys_infinity_is_kept():
    helper = "def halved(a):\n    a[0] /= 2\n    return a"
    kind = made("w[2] = 0.5 * w[0] + halved(w[0])\nw[1, 0] = w[2, 0]\nkept[0] **= -2", helper)
    found, plain = by_each_engine([kind()], SHORT, 3, [run_cohort, run_plain])
    np.testing.assert_allclose(found.probabilities, plain.probabilities)
    assert "differs" not in (obstacle(kind, Plan(SHORT, ["test"])) or "")


CIRCLE = """
def even(n):
    if n == 0:
        return 1.0
    return odd(n - 1)

def odd(n):
    if n == 0:
        return 0.0
    return even(n - 1)
"""


def test_helpers_that_call_each_other_in_a_circle_run_as_plain_python():
    """Compiled, they would crash in the next process, which loads them from the cache."""
    kind = made("w[0, 0] += 0.1 * even(seen.number)", CIRCLE)
    assert "this recursion is not compiled" in obstacle(kind, Plan(SHORT, ["test"]))


def test_a_step_may_print_rename_a_class_and_use_a_helper_that_calls_itself(capsys):
    head = CIRCLE.replace("return odd(", "return 1 - even(")
    head += "class Rates:\n    SLOW = 0.1\n    LABELS = ['unused']"
    body = "rates = Rates\nw[0, 0] += rates.SLOW * even(seen.number)\nprint('learnt', answer)"
    kind = made(body, head)
    found, plain = by_each_engine([kind()], SHORT, 1, [run_compiled, run_plain])
    np.testing.assert_allclose(found.probabilities, plain.probabilities)
    assert capsys.readouterr().out.count("learnt") == 2 * 18


def test_a_time_for_only_some_choices_is_refused():
    def respond(self, person, seen, response, now):
        response.choice_ms[0] = 500

    kind = theory(type("Hasty", (Leaky,), {"respond": respond, "compiled": False}))
    with pytest.raises(InputError, match="only some of choice_ms"):
        simulate(kind(), SHORT, participants=2)
