"""One model against several experiments."""

from pathlib import Path

import attrs
import pytest

from chrest_sim import InputError, Ndsga, evaluate, fitted_model, load_study, optimise

EXAMPLE = Path(__file__).parents[2] / "examples" / "five-four-and-shj.toml"


def with_two_blocks(task):
    conditions = [
        attrs.evolve(each, phases=[attrs.evolve(each.phases[0], blocks=2, criterion=None)])
        for each in task.experiment.conditions
    ]
    return attrs.evolve(task, experiment=attrs.evolve(task.experiment, conditions=conditions))


@pytest.mark.slow
def test_the_example_fits_every_theory_with_parameters_that_the_experiments_share():
    small = {"algorithm": Ndsga(population=3, participants=2), "fresh_participants": 100}
    example = load_study(EXAMPLE)
    tasks = [*example.tasks[:2], with_two_blocks(example.tasks[2])]
    study = attrs.evolve(example, tasks=tasks, generations=2, **small)
    results = optimise(study, archive="both.sqlite")
    assert len(results.searched) == 8
    assert [task.name for task in results.tasks] == ["sse-avg", "sse-time", "shj-order"]
    assert results.searched["context"][:3] == ("weights@five-four", "weights@shj", "sensitivity")

    # The compromise is one model, whose fits are what it gives in each study by itself.
    best = results.best("context")
    shared = {k: value for k, value in best.parameters.items() if "@" not in k}
    alone = study.theories[1].theory(**shared, weights=best.parameters["weights@five-four"])
    assert evaluate(alone)["sse-avg"].fitness == pytest.approx(best.fits["sse-avg"].fitness)
    assert evaluate(fitted_model("both.sqlite", "context"), study) == best.fits


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("include.five-four = 'sse'", r"line 1.*Unknown task 'sse'"),
        ("include.six = 'all'", "Unknown study 'six'"),
        ("include.'study.toml' = 'all'", "includes other studies itself"),
        ("", "It needs tables"),
    ],
)
def test_a_study_that_includes_others_wrongly_is_refused(text, cause):
    Path("study.toml").write_text(f"{text}\n[theories.context]\n")
    with pytest.raises(InputError, match=cause):
        load_study("study.toml")
