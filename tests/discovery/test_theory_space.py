"""The space of theories: its classic points, its mechanisms, and the files that are cut from it."""

import ast
from pathlib import Path

import attrs
import numpy as np
import pytest

from chrest_sim import (
    Alcove,
    Attribute,
    Choices,
    Condition,
    ConfiguralCue,
    Context,
    Design,
    Experiment,
    Item,
    LogLikelihood,
    Phase,
    Prototype,
    RescorlaWagner,
    Run,
    Stimulus,
    Task,
    five_four,
    simulate,
)
from chrest_sim.core.model.model_set import model_of
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.studies.discovery.learner import ModularLearner
from chrest_sim.studies.discovery.mechanisms import CLASSICS, MECHANISMS, Menu, classic_like
from chrest_sim.studies.discovery.search import SharedFits
from chrest_sim.studies.discovery.source import source_of
from chrest_sim.studies.discovery.theory_space import TheorySpace
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.testing import ModelContract

BINARY = [Attribute(name, (0, 1)) for name in "abc"]
NOMINAL = [Attribute("hue", ("r", "g", "b")), Attribute("tone", (0, 1), cue=True), BINARY[0]]
MIXED = [Attribute("size"), NOMINAL[0]]


def replay(attributes, categories="AB", feedback="answer"):
    """One person's 50 random trials, of which some are for study, for test or unanswered."""
    rng = np.random.default_rng(len(attributes))
    columns = [rng.choice(each.values or [-1, 0.2, 0.5, 2], 7) for each in attributes]
    stimuli = [Stimulus(n, row) for n, row in enumerate(dict.fromkeys(zip(*columns, strict=True)))]
    design = Design(
        attributes=attributes, stimuli=stimuli, categories=categories, feedback=feedback
    )
    shown, answers = rng.integers(len(stimuli), size=50), rng.choice(list(categories), len(stimuli))
    kinds = rng.choice([None, None, "test", "study" if feedback == "answer" else None], 50)
    items = [Item(n, str(answers[n]), kind) for n, kind in zip(shown, kinds, strict=True)]
    said = [None if kind == "study" else rng.choice([*categories * 4, None]) for kind in kinds]
    rewards = rng.choice([0, 1, 2.5], 50).tolist() if feedback == "reward" else ()
    phases = [Phase("trials", items, shuffled=False)]
    condition = Condition("one", design, phases, "all", "one", responses=said, rewards=rewards)
    measure, human = Choices("trials", by="trial"), {}
    for trial, given in enumerate(said, start=1):
        if given:
            human["one", measure.cells_of(str(trial), categories)[categories.index(given)]] = 1
    return Task("choices", Experiment("replay", [condition]), measure, human, LogLikelihood())


def chances(model, task):
    trials = Run(model, task.experiment)
    return np.array([each.response.probabilities for each in trials if each.response])


def learner(structure, **values):
    return ModularLearner(**{f"with_{name}": 1 for name in structure}, **values)


@pytest.mark.parametrize("attributes", [BINARY, NOMINAL, MIXED])
def test_the_classic_theories_are_points_of_the_space(attributes):
    task, weights = replay(attributes, "ABC"), np.arange(1.0, len(attributes) + 1).tolist()
    similar = {"sensitivity": 3, "response_scaling": 1.7}
    own = {**similar, "attention": weights, "lapse": 0.1, "background": 0}
    delta = {"learning_rate": 0.1, "choice_scale": 2.5, "lapse": 0.1}
    alcove = {"association_learning_rate": 0.1, "attention_learning_rate": 0.4, "specificity": 3}
    pairs = {
        "context": (Context(**similar, weights=weights, guessing=0.1), own),
        "prototype": (Prototype(**similar, weights=weights, guessing=0.1), own),
        "alcove": (
            Alcove(**alcove, choice_scale=2.5, lapse=0.1),
            {**delta, "attention_rate": 0.4, "sensitivity": 3},
        ),
        "rescorla-wagner": (RescorlaWagner(**delta), delta),
        "configural-cue": (ConfiguralCue(**delta), delta),
    }
    assert pairs.keys() == CLASSICS.keys()
    for name, (model, values) in list(pairs.items())[: 4 if attributes is MIXED else 5]:
        found = chances(learner(CLASSICS[name], **values), task)
        np.testing.assert_allclose(found, chances(model, task), atol=1e-9, err_msg=name)
        assert classic_like(CLASSICS[name]) == name
        assert classic_like(CLASSICS[name] | {"habit"}) is None


def random_theories(theories, count):
    rng = np.random.default_rng(count)
    for values in theories.space.sample(count, rng):
        structure = theories.menu.legal(map(rng.choice, theories.menu.kinds.values()))
        yield structure, theories.with_values(structure, values)


def written(structure, values, name="found.py"):
    Path(name).write_text(source_of(structure, values, "A remark."), "utf-8")
    return find_any_theory(name)


@pytest.mark.parametrize(
    "design", [(BINARY, "AB"), (NOMINAL, "AB"), (MIXED, "AB"), (NOMINAL, "ABC", "reward")]
)
def test_a_file_has_the_likelihood_that_the_search_found(design):
    """The search is compiled, and the file is run as plain Python."""
    task = replay(*design)
    theories = TheorySpace.of(task)
    structures, points = zip(*random_theories(theories, 14), strict=True)
    with Executor(1, 1) as executor:
        searched = SharedFits(theories, task, executor).rows(np.array(points))[:, 0]
    (condition,) = task.experiment.conditions
    for structure, point, expected in zip(structures, points, searched, strict=True):
        found = written(structure, theories.space.values(point))
        pairs = zip(Run(found(), task.experiment), condition.responses, strict=True)
        each = [t.response.probabilities[design[1].index(given)] for t, given in pairs if given]
        assert -np.log(each).sum() == pytest.approx(expected, abs=1e-9), structure

        text = Path("found.py").read_text("utf-8")
        assert "with_" not in text.replace("compare_with_", "")
        assert {n for n, p in found.parameters.items() if p.free} >= {*theories.free_in(structure)}
        for name in MECHANISMS["annealing"].parameters + MECHANISMS["habit"].parameters[:1]:
            assert (name in text) == (name in structure)
        nodes = list(ast.walk(ast.parse(text)))
        imported = {each.asname or each.name for each in nodes if isinstance(each, ast.alias)}
        assert imported <= {each.id for each in nodes if isinstance(each, ast.Name)}


def test_every_mechanism_changes_the_predictions_of_a_theory_that_may_have_it():
    task = replay(NOMINAL)
    theories, tried = TheorySpace.of(task), set()
    for structure, point in random_theories(theories, 60):
        models = {
            name: theories.with_values(own, point)
            for name, own in theories.menu.without_each(structure).items()
            if name not in tried
        }
        whole = chances(model_of(ModularLearner, theories.space.values(point)), task)
        for name, smaller in models.items():
            without = chances(model_of(ModularLearner, theories.space.values(smaller)), task)
            tried |= {name} if abs(whole - without).max() > 1e-6 else set()
    assert tried == {name for name, each in MECHANISMS.items() if each.kind != "representation"}


def test_power_forgetting_leaves_the_sum_of_three_fading_traces():
    design = Design(
        attributes=BINARY[:1], stimuli=[Stimulus("x", [1]), Stimulus("y", [0])], categories="AB"
    )
    phases = [Phase("all", [Item("x", "A"), *[Item("y", "B")] * 9], shuffled=False)]
    run = Run(
        learner({"exemplars", "power_forgetting"}),
        Experiment("e", [Condition("c", design, phases)]),
    )
    expected = np.mean(np.exp(-10 / np.array([2, 16, 128])))
    assert run.advance().participant.state["weights"][0, 0] == pytest.approx(expected)


def test_what_cannot_scale_to_a_design_is_left_out_with_its_reason():
    def menu(attributes):
        return Menu.of([replay(attributes).experiment.conditions[0].foreseen])

    assert menu(BINARY).left_out == {}
    assert menu(MIXED).left_out.keys() == {"configural_cues", "rules", "tables"}
    assert menu([attrs.evolve(BINARY[0], name=str(n)) for n in range(8)]).largest_set == 2
    wide = menu([attrs.evolve(BINARY[0], name=str(n)) for n in range(40)])
    assert wide.left_out == dict.fromkeys(
        ["tables", "configural_cues"], "features make over 200 pairs"
    )
    assert all(not each & wide.left_out.keys() for each in wide.neighbours(CLASSICS["alcove"]))


def rich_theory(structure):
    theories = TheorySpace.of(replay(NOMINAL, "ABC"))
    (values,) = theories.space.sample(1, np.random.default_rng(0))
    structure = theories.menu.legal(structure.split())
    return written(structure, theories.space.values(theories.with_values(structure, values)))


def test_fitted_weights_become_equal_in_a_design_that_has_another_number():
    found = rich_theory("exemplars selective_attention")
    equal = found(attention="equal", category_bias="equal")
    assert len(found().attention) == len(found().category_bias) == 3
    assert list(Run(found(), five_four(blocks=2))) == list(Run(equal, five_four(blocks=2)))


@pytest.mark.slow
class TestAFoundTheory(ModelContract):
    @pytest.fixture(autouse=True, scope="class")
    @classmethod
    def theory_from_a_file(cls, tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path_factory.mktemp("found"))
            cls.theory = rich_theory(
                "tables selective_attention annealing power_forgetting habit confidence"
            )

    def test_it_is_compiled_and_simulates_another_design(self):
        assert simulate(self.theory(), participants=2_000).trials_simulated == 320_000
