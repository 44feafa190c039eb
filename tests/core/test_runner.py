import pytest
from helpers import Rote, binary_design, experiment_of

from chrest_sim import (
    Attribute,
    Chrest,
    Condition,
    Context,
    Design,
    Experiment,
    InputError,
    Item,
    Perceptron,
    Phase,
    Response,
    Rival,
    Run,
    Stimulus,
    five_four,
    simulate,
)

DESIGN = binary_design("00", "11")
ITEMS = [Item("00", "A"), Item("11", "B")]


def test_the_five_four_schedule():
    trials = list(Run(Rote(), five_four()))
    assert [trial.start_ms for trial in trials] == list(range(0, 1_600_000, 10_000))
    blocks = [tuple(t.stimulus.name for t in trials[n : n + 9]) for n in range(0, 144, 9)]
    assert all(sorted(block) == [f"E{n}" for n in range(1, 10)] for block in blocks)
    assert len(set(blocks)) == 16
    assert [t.stimulus.name for t in trials[144:]] == [f"E{n}" for n in range(1, 17)]
    assert [trial.learnt is not None for trial in trials] == [True] * 144 + [False] * 16


def test_a_run_goes_one_trial_at_a_time():
    run = Run(Rote(), five_four())
    assert run.participant.known == {}
    trial = next(run)
    assert trial.response.probabilities == (0.5, 0.5)
    assert (run.participant.known, run.time_ms) == ({trial.stimulus.name: trial.answer}, 10_000)


def test_seeds_and_participants_differ():
    def order(**who):
        return tuple(trial.stimulus.name for trial in Run(Rote(), five_four(), **who))

    assert len({order(), order(seed=2), order(participant=1), order(cohort=1)}) == 4


def test_a_late_response_is_a_guess_at_the_deadline_and_learning_goes_on():
    experiment = experiment_of(DESIGN, Phase("p", ITEMS, blocks=2, deadline_ms=1200))
    run = Run(Rote(pace="idle"), experiment)
    *_, last = run
    assert (last.late, last.response.time_ms) == (True, 1200)
    assert last.response.probabilities == (0.5, 0.5)
    assert len(run.participant.known) == 2
    *_, on_the_dot = Run(Rote(pace="slow"), experiment)
    assert on_the_dot.correct and not on_the_dot.late


def test_given_answers_follow_the_probabilities():
    phases = Phase("s", ITEMS, kind="study"), Phase("t", ITEMS[:1], kind="test", blocks=4000)
    trials = list(Run(Context(sensitivity=1), experiment_of(DESIGN, *phases)))
    assert [(t.response, t.correct) for t in trials[:2]] == [(None, None)] * 2
    share = sum(trial.given == "A" for trial in trials[2:]) / 4000
    assert share == pytest.approx(trials[-1].response.probabilities[0], abs=0.025)


def test_a_word_list_is_learnt_to_a_criterion():
    words = Design(stimuli=[Stimulus("baj", "BAJ"), Stimulus("cig", "CIG")])
    pairs = [Item("baj", tuple("JID")), Item("cig", tuple("KOL"))]
    experiment = experiment_of(
        words,
        Phase("learning", pairs, blocks=50, criterion=2, interval_ms=4000),
        Phase("recall", pairs, kind="test", shuffled=False),
    )
    trials = list(Run(Rote(), experiment))
    assert [trial.correct for trial in trials] == [False] * 2 + [True] * 6
    assert (trials[6].start_ms, trials[6].position, trials[6].given) == (24_000, 100, tuple("JID"))
    assert simulate(Rote(), experiment, participants=3).trials_simulated == 24


def test_a_compiled_theory_runs_to_a_criterion_as_in_plain_python():
    experiment = experiment_of(DESIGN, Phase("p", ITEMS, blocks=30, criterion=3))
    lengths = [len(list(Run(Chrest(), experiment, participant=n))) for n in range(5)]
    assert simulate(Chrest(), experiment, participants=5).trials_simulated == sum(lengths) < 300


def test_conditions_may_differ_in_their_attributes():
    wide = Condition("wide", binary_design("000"), [Phase("p", [Item("000", "A")])])
    experiment = Experiment("two", [Condition("narrow", DESIGN, [Phase("p", ITEMS)]), wide])
    items = simulate(Context(), experiment, participants=2).items
    assert [item.condition for item in items] == ["narrow", "narrow", "wide"]
    assert next(Run(Context(), experiment, condition="wide")).stimulus.name == "000"
    with pytest.raises(InputError, match="narrow, wide"):
        Run(Context(), experiment)


def one_trial(model, **design):
    design = Design(**{"stimuli": [Stimulus("s", [1])], "categories": ("A", "B"), **design})
    return Run(model, experiment_of(design, Phase("p", [Item("s")])))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Stimulus("s", []), "empty"),
        (lambda: Stimulus("s", ["a", " "]), "empty"),
        (lambda: binary_design("0", categories=("A", "")), "empty"),
        (lambda: binary_design("0", categories=(1, 2)), "text"),
        (lambda: binary_design("0", "0"), "2 times"),
        (lambda: binary_design("0", "2"), "d1 cannot be 2. Use 0 or 1"),
        (lambda: binary_design("0", "01"), "one per attribute"),
        (lambda: binary_design("0", prototypes={"C": (0,)}), "no category"),
        (lambda: Attribute("size", bins=(2, 1)), "rising"),
        (lambda: Phase("p", []), "no items"),
        (lambda: Phase("p", ITEMS, blocks=0), "whole number"),
        (lambda: Phase("p", ITEMS, interval_ms=0), "above 0"),
        (lambda: Phase("p", ITEMS, kind="tset"), "training, test or study"),
        (lambda: Phase("p", [Item("00")], criterion=1), "right answers"),
        (lambda: experiment_of(DESIGN, Phase("p", [Item("01")])), "design's stimuli"),
        (lambda: experiment_of(DESIGN, Phase("p", [Item("00", "C")])), "'A' or 'B'"),
        (lambda: five_four(blocks=1_000_000), "1 to 1,000,000"),
        (lambda: one_trial(Chrest(), attributes=[Attribute("size")]), "Give it bins"),
        (lambda: one_trial(Context()), "attributes"),
        (lambda: one_trial(Perceptron(), categories=("A", "B", "C")), "two categories"),
        (lambda: one_trial(Perceptron(), attributes=[Attribute("size")]), "nominal"),
        (lambda: simulate(Chrest), "not a model"),
        (lambda: Run(Chrest(), "five-four"), r"like five_four\(\)"),
        (lambda: Phase("p", [("00", "A")]), "like Item"),
    ],
)
def test_bad_experiments_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("chances", "time_ms"), [((0.5, 0.6), 1), ((1.5, -0.5), 1), ((1,), 1), ((1, 0), -1)]
)
def test_an_impossible_response_is_refused(chances, time_ms):
    run = Run(Rote(), five_four())
    run.participant.respond = lambda *_: Response(probabilities=chances, time_ms=time_ms)
    with pytest.raises(InputError, match="2 probabilities"):
        next(run)


def test_an_undecorated_variant_is_refused_rather_than_run_as_its_parent():
    class Variant(Context):
        pass

    for use in (lambda: simulate(Variant()), lambda: Rival(Variant)):
        with pytest.raises(InputError, match="Put @theory above"):
            use()
