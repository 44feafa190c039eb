"""A theory that is written once gives the same numbers compiled, or says why it is not."""

import math
import runpy
import sys
from pathlib import Path
from types import ModuleType

import attrs
import numpy as np
import pytest
from helpers import TINY_EXPERIMENT, binary_design, by_each_engine, experiment_of, taught

from chrest_sim import (
    ArrayModel,
    Attribute,
    Context,
    Design,
    InputError,
    Item,
    Phase,
    Run,
    Stimulus,
    Sustain,
    attribute_weights,
    check,
    choice,
    distance,
    dot,
    five_four,
    integer,
    lapse_rate,
    load_run,
    real,
    save_run,
    simulate,
    softmax,
    theory,
    trial_table,
)
from chrest_sim.core.compiler.methods import CompiledSteps
from chrest_sim.core.engine.choice_of_engine import obstacle
from chrest_sim.core.engine.cohort import run_compiled, run_plain
from chrest_sim.core.experiment.schedule import Plan
from chrest_sim.testing import ModelContract

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "examples" / "one_rule.py").read_text("utf-8")
OneRule = runpy.run_path(str(ROOT / "examples" / "one_rule.py"))["OneRule"]
SHORT = five_four(blocks=3)


@pytest.mark.slow
class TestTheTutorialsTheory(ModelContract):
    theory = OneRule


def test_it_gives_the_numbers_of_the_released_tutorials_form():
    released = runpy.run_path(str(ROOT / "tests/fixtures/theories/one_rule.py"))["OneRule"]
    then, now = (simulate(each(), SHORT, participants=30).table() for each in (released, OneRule))
    assert now["p(A)"].to_numpy() == pytest.approx(then["p(A)"], abs=1e-12)
    assert simulate(OneRule(), SHORT).participants == 20_000


STEP = np.array([0.5, 0.25])


def noisy(now, index, spread=0.1):
    return spread * now.normal(index)


@theory
class Busy(ArrayModel):
    """Uses all that a theory may. Responding changes it, and its state depends on a parameter."""

    quantities = ("familiarity",)
    counted_by = {"traces": "stored"}  # noqa: RUF012
    FLOOR = 0.01

    weights: object = attribute_weights()
    copies: int = integer(1, valid=(1, 3))
    pace: str = choice("even", "racing")
    lapse: float = lapse_rate()

    @property
    def decay(self):
        return 1 / (1 + self.copies)

    def state(self, design):
        traces = np.zeros((design.trials, len(design.attributes)))
        return {"traces": traces, "stored": 0, "mood": 0.0, "bias": np.zeros((self.copies, 2))}

    def match(self, person, seen, sharpness=1.0):
        total = self.FLOOR
        for trace in person.traces[: person.stored]:
            total += math.exp(-sharpness * distance(trace, seen.features, self.weights, 2.0))
        return total

    def respond(self, person, seen, response, now):
        person.mood += noisy(now, 0) + now.time_ms * 1e-7
        response.familiarity = self.match(person, seen, sharpness=2.0)
        softmax(person.bias[-1], person.mood, response.strengths)
        response.time_ms = 600 + 100 * response.familiarity
        if self.pace == "racing":
            response.choice_ms[0], response.choice_ms[1] = response.time_ms, 900.0

    def learn(self, person, seen, answer, now):
        for index in range(len(seen.features)):
            person.traces[person.stored, index] += seen.features[index] + noisy(now, index, 0.2)
        person.stored += 1
        person.bias[-1, answer] += STEP[answer] * dot(self.weights, seen.features)

    def finish_block(self, person):
        person.bias *= self.decay


@pytest.mark.slow
def test_all_that_a_theory_may_use_is_compiled_to_the_same_numbers():
    (condition,) = SHORT.conditions
    training, test = condition.phases
    phases = [attrs.evolve(training, criterion=1, deadline_ms=1_000), test]
    experiment = attrs.evolve(SHORT, conditions=[attrs.evolve(condition, phases=phases)])
    models = [Busy(), Busy(copies=2, pace="racing", lapse=0.1), Busy(weights=(4, 3, 2, 1))]
    wanted = {"quantities": ["familiarity", "absent"], "choice_times": True}
    fast, plain = by_each_engine(models, experiment, 3, [run_compiled, run_plain], **wanted)
    for name in ("probabilities", "response_ms", "choice_ms", "taken"):
        np.testing.assert_allclose(getattr(fast, name), getattr(plain, name), atol=1e-9)
    np.testing.assert_allclose(fast.quantities["familiarity"], plain.quantities["familiarity"])
    assert np.isnan(fast.quantities["absent"][fast.taken]).all()
    assert 0 < (fast.response_ms[0] == 1_000).mean() < 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"attribute": 0,', '"attribute": 0, "log": [],', ["person.log is a list"]),
        (
            "counts.max()",
            "max(sorted({1: 2}.values(), key=abs), default=0)",
            ["one_rule.py, line 26"],
        ),
        ('"tried another attribute"', 'f"{self.doubt:.2f}"', ["line 30", "do that in explain"]),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_compiled_runs_as_plain_python_and_check_says_why(run, old, new, words):
    Path("one_rule.py").write_text(EXAMPLE.replace(old, new))
    Path("s.toml").write_text(f'theories.rule.theory = "one_rule.py"\n{TINY_EXPERIMENT}')
    status, printed, told = run("check", "s.toml")
    assert (status, "Trying rule" in told) == (0, True)
    assert all(each in " ".join(printed.split()) for each in ["cannot be compiled", *words])
    assert not check("s.toml").workloads[0].compiled


@theory
class Tiny(ArrayModel):
    rate: float = real(0.5)

    def state(self, design):
        return {"total": 0, "seen": np.zeros(2), "whole": np.full(2, 0)}

    def workspace(self, design):
        return {"kept": np.zeros(1)}

    def respond(self, person, seen, response, now):
        response.strengths[0], response.strengths[1] = 1, person.seen[1]

    def learn(self, person, seen, answer, now):
        pass


def truncating(self, person, seen, answer, now):
    person.total += self.rate


def undeclared(self, person, seen, answer, now):
    person.totl = 1


def flooring(self, person, seen, answer, now):
    person.whole[answer] += self.rate


REPLACING, STRAYING, DIVIDING, LEAKING = range(1, 5)
LEANING = 1.0


@theory
class Slipping(Tiny):
    """Has the slips that show only as it runs, so that one compilation serves them all."""

    slip: int = integer(0)

    def respond(self, person, seen, response, now):
        response.strengths[0], response.strengths[1] = LEANING, 1 + person.seen[1]

    def learn(self, person, seen, answer, now):
        if self.slip == REPLACING:
            person.seen = person.seen + 1
        if self.slip == STRAYING:
            person.seen[seen.number] = 1
        if self.slip == DIVIDING:
            person.seen[0] = math.exp(-1 / person.total)
        if self.slip == LEAKING:
            person.kept[0] += 1
            person.seen[1] = person.kept[0]


def tiny_with(learn):
    return theory(type("Changed", (Tiny,), {"learn": learn}))()


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (
            tiny_with(truncating),
            InputError,
            r"models.py, line \d+ \(person.total .*drop a fraction",
        ),
        (tiny_with(flooring), InputError, "drop a fraction"),
        (tiny_with(undeclared), InputError, r"line \d+: totl is not declared"),
        (Slipping(slip=REPLACING), InputError, r"seen\[:\] ="),
        (Slipping(slip=STRAYING), IndexError, "out of bounds for axis 0 with size 2"),
        (Slipping(slip=DIVIDING), ZeroDivisionError, "by zero"),
    ],
)
@pytest.mark.slow
def test_a_slip_is_an_error_and_never_another_number(model, error, message):
    with pytest.raises(error, match=message):
        simulate(model, SHORT, participants=5)


@pytest.mark.slow
def test_a_variants_inherited_steps_are_checked_too():
    @theory
    class Cramped(Context):
        def state(self, design):
            return {"counts": np.zeros((1, len(design.exemplars)))}

    with pytest.raises(IndexError):
        by_each_engine([Cramped()], SHORT, 1, [run_compiled])


def halving(self, person, seen, answer, now):
    person.total += 1
    person.seen[answer] += 2**-person.total


@pytest.mark.parametrize(
    ("model", "why"), [(tiny_with(halving), "2.0 ** n"), (Slipping(slip=LEAKING), "is compiled")]
)
def test_a_cohort_gives_what_its_participants_do_in_python(model, why):
    assert why in (obstacle(type(model), Plan(SHORT, ["test"]), model) or "is compiled")
    table = trial_table(model, SHORT, participants=3)
    found = simulate(model, SHORT, participants=3).items[-1].probabilities["A"]
    assert found == pytest.approx(table[table["trial"] == table["trial"].max()]["p(A)"].mean())


def test_the_digest_covers_all_that_the_compiler_freezes(monkeypatch):
    library = ModuleType("library")
    monkeypatch.setitem(sys.modules, "library", library)

    def digest(table="[1, 2]", helper="x", setting="1", closed="1", comment="", inner="1"):
        exec(f"inner = {inner}\ndef helper(x): return {helper} * inner", vars(library))
        scope = {"__name__": "mine"}
        exec(
            f"import numpy as np, library\ntable = np.array({table})\n{comment}\n"
            "def make(closed):\n"
            f"  class Mine:\n    setting = {setting}\n"
            "    def learn(self): return library.helper(table[0]) * self.setting * closed\n"
            f"  return Mine\nMine = make({closed})",
            scope,
        )
        return CompiledSteps(scope["Mine"], ["learn"]).digest

    changes = {"table": "[1, 3]", "helper": "-x", "setting": "2", "closed": "2", "inner": "1.0"}
    assert len({digest(), *(digest(**{name: text}) for name, text in changes.items())}) == 6
    assert digest() == digest(comment="# no matter")


def test_a_constant_that_is_changed_in_a_notebook_takes_effect(monkeypatch):
    assert simulate(Slipping(), SHORT).items[0].probabilities["A"] == 0.5
    monkeypatch.setitem(globals(), "LEANING", 3.0)
    assert simulate(Slipping(), SHORT).items[0].probabilities["A"] == 0.75


@pytest.mark.parametrize("model", [Context(), Sustain(), OneRule()], ids=lambda model: model.name)
def test_unplanned_lessons_are_learnt_as_planned_ones_would_be_and_saved(model):
    sizes = {"small": 0.1, "large": 0.9, "new": 0.7}
    stimuli = [Stimulus(name, [size]) for name, size in sizes.items()]
    whole = Design(attributes=[Attribute("size")], stimuli=stimuli, categories="AB")
    lessons = [("small", "A"), ("large", "B"), *[("new", "A")] * 7]
    planned = Run(model, taught(whole, lessons)).advance(9)
    run = Run(model, taught(attrs.evolve(whole, stimuli=stimuli[:2]), lessons[:2])).advance(2)
    for _ in range(7):
        run.present([0.7], "A")
    save_run(run, "run.json")
    for each in (run, load_run("run.json", type(model))):
        assert each.probe([0.7]).probabilities == pytest.approx(planned.probe("new").probabilities)


def test_describing_and_explaining_come_free():
    run = Run(OneRule(switching=0), experiment_of(binary_design("1"), Phase("p", [Item("1", "B")])))
    assert next(run).learnt == "changed counts"
    assert run.participant.describe()[2].rows == (("1", 0, 0), ("2", 0, 1))


def test_the_helpers_by_hand():
    one, other, strengths = np.array([0.0, 3.0]), np.array([4.0, 0.0]), np.zeros(2)
    assert (dot(one, one), distance(one, other, np.ones(2), 2.0)) == (9, 5)
    with np.errstate(over="ignore"):
        assert distance(one, other, np.ones(2), 1_000.0) == math.inf
    softmax(one, 1e6, strengths)
    assert strengths.tolist() == [0, 1]
    with pytest.raises(ValueError, match="one length"):
        dot(one, np.zeros(3))
