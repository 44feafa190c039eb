"""What is said of a search, from a stored archive and from results that are built on it."""

import html
import json
import shutil
from pathlib import Path

import attrs
import pytest

from chrest_sim import read_results, write_up
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.results import Failed
from chrest_sim.studies.results.verdicts import TheoryFit, Weighing
from chrest_sim.theories import built_in_theories
from chrest_sim.views.documents.blocks import Heading, Paragraph, Priority, Table
from chrest_sim.views.documents.wording import estimate
from chrest_sim.views.showing import document
from chrest_sim.views.terminal.json_output import as_json
from chrest_sim.views.terminal.printing import as_text, summary
from chrest_sim.views.terminal.shell import next_steps, to_see

STORED = Path(__file__).parents[1] / "fixtures" / "format-4"
# The closest fit has the largest penalty, so the order of the sums is not that of the fits.
THREE = {"loose": (0.031, 0.060), "tight": (0.050, 0.014), "poor": (0.900, 0.010)}


@pytest.fixture
def results_of():
    """Builds results from each theory's fitness and penalty, which are the same on every task."""
    stored = read_results(shutil.copytree(STORED, Path("stored")) / "archive.sqlite")
    (task,), model = stored.tasks, stored.best("context")

    def build(theories, tasks=("shares",), *, sampled=True, se=0.0, **changes):
        errors = {name: dict.fromkeys(theories, 0.002) for name in theories}
        costs = {name: penalty for name, (_, penalty) in theories.items()}
        weighing = Weighing("people", 30, 2.0, costs, errors) if sampled else None
        fit, models = model.fits["shares"], []
        for name, (fitness, _) in theories.items():
            fits = dict.fromkeys(tasks, attrs.evolve(fit, fitness=fitness, se=se))
            models += [attrs.evolve(model, theory=name, goal=t, fits=fits) for t in tasks]
        own = [
            attrs.evolve(
                task,
                name=each,
                theory_fits=tuple(TheoryFit(each, n, f, se, 2) for n, (f, _) in theories.items()),
                effective=dict.fromkeys(theories, ("sensitivity",)),
                weighing=weighing,
                **changes,
            )
            for each in tasks
        ]
        searched = dict.fromkeys(theories, ("sensitivity",))
        return attrs.evolve(
            stored, tasks=tuple(own), models=tuple(models), searched=searched, predictive=()
        )

    return build


def screen(result):
    text = as_text(summary(document(result), next_steps(to_see(Path("a.sqlite")))))
    assert text.count("\n") <= 40 and max(map(len, text.splitlines())) <= 80
    return text


def rows(text, names):
    return [line.split() for line in text.splitlines() if line.partition(" ")[0] in names]


def flat(text):
    return " ".join(text.split())


def test_one_task_is_ranked_by_fitness_plus_penalty(results_of):
    text = screen(results_of(THREE))
    assert text.splitlines()[1].startswith("The leader is tight. New participants are unlikely")
    assert rows(text, ["theory", *THREE])[:4] == [
        ["theory", "SSE", "penalty", "sum", "above", "the", "best"],
        ["tight", "0.05000", "0.01400", "0.06400"],
        ["loose", "0.03100", "0.06000", "0.09100", "0.0270", "±", "0.0020"],
        ["poor", "0.9000", "0.0100", "0.9100", "0.8460", "±", "0.0020"],
    ]
    assert "a rival fits more closely, but has a larger complexity penalty" in flat(text)


def test_without_a_sample_size_there_is_no_penalty(results_of):
    text = screen(results_of(THREE, sampled=False))
    assert rows(text, THREE)[:2] == [["loose", "0.03100"], ["tight", "0.05000", "0.01900"]]
    assert "The sample size is unknown" in text


def test_several_tasks_get_a_line_each_with_the_quantity_that_is_judged(results_of):
    results = results_of(THREE, ["one", "two"])
    assert "SSE + penalty" in screen(results).splitlines()[1]
    assert rows(screen(results), ["one", "two"]) == [
        [task, "tight", "0.06400", "loose", "0.0270", "±", "0.0020", "clear"]
        for task in ("one", "two")
    ]
    details = as_text(document(results)).partition("The ranking on two")[2]
    assert [row[0] for row in rows(details, THREE)[:3]] == ["tight", "loose", "poor"]
    assert "one 0.09100 0.06400 0.9100 (0.03100) (0.05000) (0.9000)" in flat(details)


def test_every_view_gives_the_same_verdict(results_of):
    results = results_of({"second": (0.052, 0.013), "first": (0.050, 0.014)})
    for text in map(flat, [screen(results), html.unescape(results._repr_html_())]):
        assert "first is not distinguishable from second" in text
        assert "0.06400" in text and "0.0010 ± 0.0020" in text
    paragraph = write_up(results)
    assert "“first” model was not distinguishable from the “second” model" in paragraph
    assert "by 0.0010 (SE = 0.0020)" in paragraph and "a penalty of 0.01400" in paragraph
    for key in ("best", "comparison"):
        assert [each["theory"] for each in as_json(results)[key]] == ["first", "second"]


def test_a_likelihood_is_shown_on_one_scale_and_bic_is_called_twice_that(results_of):
    results = results_of(
        {"a": (100.0, 5.0), "b": (110.0, 5.0)}, fitness_function="log-likelihood", responses=148
    )
    (task,) = results.tasks
    fits = (
        attrs.evolve(f, aic=2 * f.fitness + 4, bic=2 * f.fitness + 10) for f in task.theory_fits
    )
    results = attrs.evolve(results, tasks=(attrs.evolve(task, theory_fits=tuple(fits)),))
    assert rows(screen(results), ["b"])[0][:5] == ["b", "110.0", "5.0", "115.0", "10.0000"]
    assert "210" not in screen(results) and "* 210.0" in as_text(document(results))
    assert "−ln L = 100.0, 2 free parameters, a penalty of 5.0 and a BIC of 210.0" in write_up(
        results
    )
    assert "ahead of the “b” model by 10.0" in write_up(results)


@pytest.mark.parametrize("step", [0.1, 0.00001], ids=["clear", "undecided"])
def test_every_built_in_theory_is_ranked_on_one_screen(results_of, step):
    theories = {name: (2 - n * step, 0.01) for n, name in enumerate(built_in_theories())}
    results = attrs.evolve(results_of(theories, se=0.001), failed={"exit": Failed(3, "NaN")})
    text = screen(results)
    table = text.partition("───\n")[2].splitlines()[: len(theories)]
    assert [line.split()[0] for line in table] == list(reversed(theories))
    assert "3 models of exit that failed, the first with this reason: NaN" in flat(text)


def test_many_tasks_fit_one_screen_which_says_what_it_leaves_out(results_of):
    text = screen(results_of(THREE, [f"task-{n}" for n in range(60)]))
    assert "and 40 more" in text and "left out here" in text and "Lower is better" in flat(text)


def test_a_summary_keeps_caveats_before_support_and_lets_sections_take_turns():
    blocks = [
        Heading("Answer"),
        Table(["a", "b"], [["1", "2"]], Priority.ANSWER, brief=1),
        "a detail",
    ]
    for section in "xy":
        blocks += [
            Heading(section),
            *(Paragraph(f"{section}{n}", Priority.SUPPORT) for n in range(50)),
        ]
    blocks += [
        Heading("Only details"),
        "a detail",
        Heading("Last"),
        Paragraph("Beware", Priority.CAVEAT),
    ]
    words = as_text(summary(blocks)).split()
    assert {"1", "x12", "y12", "Beware"} <= set(words)
    assert not {"2", "x20", "detail", "Only"} & set(words)


def test_the_results_of_an_unfinished_run_are_called_provisional(results_of):
    for tasks in (["one"], ["one", "two"]):
        results = attrs.evolve(results_of(THREE, tasks), complete=False)
        assert all("provisional" in text for text in (screen(results), write_up(results)))
        assert "too short" not in as_text(document(results))


def test_each_persons_fits_stand_under_their_own_theory(results_of):
    people = {
        "ann": results_of({"a": (0.1, 0.01), "b": (0.5, 0.01)}),
        "bob": results_of({"a": (0.7, 0.01), "b": (0.2, 0.01)}),
    }
    group = IndividualFits("s", people, (), Path("people"))
    assert rows(as_text(document(group)), [*people, "participant"])[:3] == [
        ["participant", "clear", "winner", "b", "a", "search"],
        ["ann", "a", "0.5100", "0.1100", "converged"],
        ["bob", "b", "0.2100", "0.7100", "converged"],
    ]
    assert "1 of 2" in screen(group)


def test_a_groups_summary_gives_the_summed_difference_with_its_paired_error(results_of):
    def group(*of_b):
        fits = ({"b": (b, 0.02), "a": (0.5 + n, 0.01)} for n, b in enumerate(of_b))
        return IndividualFits(
            "s", dict(zip("xyz", map(results_of, fits), strict=False)), (), Path()
        )

    # People differ widely, but the differences of 0.11, 0.21 and 0.31 have an SD of only 0.1.
    first, second = rows(screen(group(0.6, 1.7, 2.8)), ["a", "b"])[:2]
    assert first == ["a", "3", "of", "3", "3"] and second[-3:] == ["0.63", "±", "0.17"]
    # The theory that is best for most people need not have the lowest sum.
    assert rows(screen(group(0.6, 1.6, 0.5)), ["a", "b"])[1][-3:] == ["-1.8", "±", "2.1"]
    assert "above the first" not in screen(group(0.6))


def test_names_are_not_taken_for_markup(results_of):
    name = "[bold]é:smile:<i>{}"
    results = results_of({name: (0.1, 0.01), "b": (0.1, 0.01)}, [name])
    assert as_text(document(results)).count(name) >= 8
    assert f"{name} is not distinguishable from b" in flat(screen(results))
    assert "<i>" not in results._repr_html_() and name in html.unescape(results._repr_html_())
    assert json.loads(json.dumps(as_json(results)))["tasks"][0]["winner"] == name


@pytest.mark.parametrize(
    ("value", "se", "shown"),
    [
        (0.069312, 0.00143, "0.0693 ± 0.0014"),
        (46070.4, 689.2, "46,070 ± 689"),
        (0.0283451, 0, "0.02835"),
        (87422.2, 1e-11, "87,422"),
        (0, 0, "0"),
    ],
)
def test_an_estimate_shows_the_digits_that_its_error_allows(value, se, shown):
    assert estimate(value, se) == shown
