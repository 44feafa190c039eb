"""The text for a paper says what was run, in words that a reviewer knows."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import Rote, tiny_task
from people import CONTEXT, RIVALS, TAUGHT, exemplar_chances, trials_of, write_study

from chrest_sim import (
    Context,
    Rival,
    Study,
    draft_study,
    figure_data,
    load_study,
    optimise,
    optimise_each,
    plot_predictions,
    read_record,
    read_results,
    report,
    theory,
    write_up,
)
from chrest_sim.data.study_file.load import find_study
from chrest_sim.studies.results.estimates import Interval, Spread
from chrest_sim.studies.results.individual_fits import archives_of
from chrest_sim.studies.results.snapshot import Snapshot, header_of
from chrest_sim.studies.results.terms import read_terms
from chrest_sim.theories import built_in_theories
from chrest_sim.views.documents.blocks import Table
from chrest_sim.views.documents.group import participants
from chrest_sim.views.documents.paper import methods_of_data
from chrest_sim.views.documents.paper.methods import methods
from chrest_sim.views.documents.paper.names import introductions
from chrest_sim.views.documents.parameters import of_leaders
from chrest_sim.views.showing import document
from chrest_sim.views.terminal.printing import as_text

FIXTURES = Path(__file__).parents[1] / "fixtures"
GCM = "generalised context model (Medin & Schaffer, 1978; Nosofsky, 1986)"
OF_A_CONTEST = (
    r"winner|leader|lead\b|rank(ed first|ed by|ing)|does best|Best on|ruled out|rival|lowest"
)


def text_of(archive, fits=None):
    found = methods(read_record(archive), fits)
    text = " ".join(found.paragraphs)
    years = re.findall(r"(?:, | \()((?:19|20)\d\d)[;),]", text)
    assert set(years) == {re.search(r"\((\d{4})", each)[1] for each in found.references}
    return text


def of_group(fits):
    return text_of(next(iter(archives_of(fits.folder, fits.results).values())), fits)


def replayed_trials():
    """Three people have 40 trials with feedback, and a test of 24 in which they miss 0, 1 and 2."""
    trials = trials_of(exemplar_chances(np.array([3.0, 5.0, 7.0])), blocks=8)
    trials = trials.sample(frac=1, random_state=0).assign(right=lambda t: t["pattern"].map(TAUGHT))
    trials["phase"] = np.where(trials["right"].isna(), "test", "train")
    trials = trials.sort_values(["who", "phase"], ascending=[True, False], ignore_index=True)
    trials.loc[[110, 170, 180], "said"] = None
    return trials


def study_of(folder, theories):
    path = write_study(replayed_trials(), theories, folder, more='where = { phase = "test" }')
    text = path.read_text().replace('feedback = "all"', 'test_trials = { phase = "test" }')
    path.write_text(text.replace("generations = 1\n", ""))
    return path


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apart")
    return optimise_each(study_of(folder, RIVALS), folder / "each", workers=1, generations=1)


def test_a_groups_methods_credit_no_stage_that_did_not_run(apart):
    assert {results.generations for results in apart.results.values()} == {1}
    text = of_group(apart)
    assert "drawn at random" in text and "Gauss-Newton steps (Marquardt, 1963)." in text
    assert not re.search("genetic|Gobet|CMA-ES|widened|cross-validation|hierarchical|Sobol", text)


def test_a_groups_methods_count_everybodys_trials(apart):
    text = of_group(apart)
    assert "3 participants, with 64 trials each. Of the 192 trials, 120 had feedback" in text
    assert "the choices on each test trial" in text
    assert (
        "Of the 192 trials in the data, 69 were scored. The rest were 120 that were not selected "
        "for this analysis and 3 without a response." in text
    )
    assert f"{sum(each.evaluations for each in apart.results.values()):,} evaluations" in text


def test_a_groups_methods_say_for_whom_a_stage_ran(apart):
    """Only the last person's search goes on, so nothing shows in the first one's archive."""
    folder = shutil.copytree(apart.folder.parent, Path("copy")) / "each"
    last = archives_of(folder, apart.results)["p02"]
    study = load_study("copy/s.toml", participant="p02")
    results = apart.results | {"p02": optimise(study, archive=last, generations=3)}
    with closing(sqlite3.connect(last)) as db, db:
        gene = "json_extract(spaces, '$.context.genes[0]')"
        wider = f"json_array(json_set((SELECT {gene} FROM study), '$.high', 80))"
        db.execute(
            f"UPDATE generations SET standing = json_set(standing, '$.widened.context', {wider})"
        )
    text = of_group(attrs.evolve(apart, results=results, folder=folder))
    assert "made for 1 of the 3 participants by an elitist" in text and "3 generations" in text
    assert (
        "widened: sensitivity in the generalised context model for 1 of the 3 participants (at its "
        "widest, 0 to 80)." in text
    )


def test_a_group_has_a_table_of_each_persons_estimates_and_their_median_in_words(apart):
    tables = [each for each in participants(apart) if isinstance(each, Table)]
    estimates = [each for each in tables if each.header[:2] == ["participant", "sensitivity"]]
    stored = pd.read_csv(apart.folder / "fits.csv").set_index(["theory", "participant"])
    assert len(estimates) == 2
    for name, table in zip(apart.ranking("t"), estimates, strict=True):
        assert [row[0] for row in table.rows] == ["p00", "p01", "p02"]
        for person, cell in table.rows:
            value, low = re.match(r"([\d.]+)\n\(([\d.]+)\*? to \S+\)", cell).groups()
            own, digit = stored.loc[name, person], 10.0 ** -len(value.partition(".")[2])
            assert float(value) == pytest.approx(own["estimate(sensitivity)"], abs=digit)
            assert float(low) == pytest.approx(own["low(sensitivity)"], abs=digit)
    median = re.search(r"falls with distance\) = ([\d.]+) \(", write_up(apart))[1]
    own = stored.loc[apart.ranking("t")[0], "estimate(sensitivity)"]
    assert float(median) == pytest.approx(own.median(), rel=0.05)


def test_one_theory_wins_nothing_and_has_its_estimates_and_cross_validation():
    study = study_of(Path(), CONTEXT)
    pooled = optimise(study, pooled=True, generations=1, cross_validate="participants", workers=1)
    each = optimise_each(study, generations=1, workers=1)
    paragraph, held_out = write_up(pooled), pooled.cross_validations[0].fitness["t"]["context"]
    texts = [paragraph, text_of("s.sqlite"), write_up(each), of_group(each)]
    two_tasks = attrs.evolve(pooled, tasks=pooled.tasks * 2)
    for text in (*texts, *(as_text(document(result)) for result in (pooled, each, two_tasks))):
        assert not re.search(OF_A_CONTEST, text.replace("It has the lowest mean", ""))
    assert f"3-fold cross-validation over participants, the held-out −ln L was {held_out:.1f}." in (
        paragraph
    )
    assert "divided at random into 3 folds" in texts[1] and "cross-valid" not in texts[3]


def test_populations_are_written_up_without_a_key_or_a_variable(group):
    paragraph, text = write_up(group.archive), text_of(group.archive)
    assert paragraph.startswith(
        f"We fitted the {GCM} and the prototype model (Smith & Minda, 2000) to the choices for "
        "each item in the test phase (960 responses of 10 participants), hierarchically"
    )
    shown = re.search(r"distance\) = ([\d.]+) \(([\d.]+) to ([\d.]+), SD", paragraph).groups()
    model = group.results.winner("t")
    known = model.estimates["sensitivity"], *model.intervals["sensitivity"].ends
    assert list(map(float, shown)) == pytest.approx(known, abs=0.051)
    assert not re.search(r"\w_\w|\[d\d|“t”|“context”", paragraph)
    assert "8 stimuli, with 3 binary attributes" in text and "Monte Carlo expectation" in text
    assert "was “A” for 000, 001 and 110, and “B” for 101 and 111" in text
    assert not re.search(r"\w_\w|genetic|Newton|widened|converged|by profile|were scored", text)


def test_the_default_study_explains_each_task_and_names_only_the_ranges_that_grew(default_run):
    text, record = text_of(default_run), read_record(default_run)
    for task in record.header.tasks:
        assert text.count(task) == 1 and f"“{task}”" in text
    for words in (GCM, "16 blocks of 9 training trials in random order", "genetic algorithm"):
        assert words in text
    assert "sorting time (time to pass a test link), from 0 to 1500 ms" in text
    grown = [
        new.parameter.removesuffix("_ms").replace("_", " ")
        for name, space in record.header.spaces.items()
        for old, new in zip(space.genes, record.spaces[name].genes, strict=True)
        if old != new
    ]
    assert text.count("at its widest") == len(grown) and all(f" {name} " in text for name in grown)
    assert not re.search(r"\w_\w", text + write_up(default_run))
    assert write_up(default_run).count("Nosofsky, 1986") == 1


def test_every_built_in_theory_has_a_published_name_of_its_own():
    names = [vars(each).get("published_name") for each in built_in_theories().values()]
    assert all(names) and len(set(names)) == len(names)


@theory
class Forgetful(Context):
    """Loses its oldest exemplars."""


@theory
class Named(Context):
    published_name = "the echo model"
    references = ("Writer, A. (1999). Echoes. A Journal, 1, 1-2.",)


@pytest.mark.parametrize(
    ("theories", "words"),
    [
        ([Named], "the echo model (Writer, 1999)"),
        (
            [Forgetful],
            "the “forgetful” model (a variant of the generalised context model; loses its oldest "
            "exemplars; Medin & Schaffer, 1978; Nosofsky, 1986)",
        ),
        ([Rival(Context, name="gcm", fixed={"guessing": 0})], f"the {GCM}"),
        (
            [Context, Rival(Context, name="sure", fixed={"guessing": 0, "weights": "equal"})],
            "the “context” variant (weights free, guessing free) and the “sure” variant (weights "
            f"equal, guessing fixed at 0) of the {GCM}",
        ),
    ],
)
def test_own_theories_and_variants_are_named(theories, words):
    terms = read_terms(header_of(Study("s", theories, [tiny_task()]), 1))
    assert introductions(terms.theories.values()) == words


def test_an_archive_keeps_the_words_of_a_theory_that_is_not_imported(monkeypatch):
    study = Study("s", [Rote], [tiny_task()], generations=1, fresh_participants=100)
    optimise(study, population=2)
    monkeypatch.setattr(Rote, "__doc__", "Something else.")
    assert "“rote” model (remembers whole stimuli." in text_of("s.sqlite")


def test_an_old_archive_claims_no_name_until_its_study_is_given_again(text_only):
    shutil.copytree(FIXTURES / "format-7", ".", dirs_exist_ok=True)
    before = read_results("archive.sqlite")
    assert "the “rescorla-wagner” model (Rescorla & Wagner, 1972)" in write_up(before)
    assert "Rescorla-Wagner" not in write_up(before) + text_of("archive.sqlite")
    assert optimise("study.toml", archive="archive.sqlite") == before
    assert "the Rescorla-Wagner model" in write_up("archive.sqlite")
    assert "the Rescorla-Wagner model" in report("archive.sqlite").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::chrest_sim.DataWarning")
@pytest.mark.parametrize(
    "folder", [each.parent.name for each in sorted(FIXTURES.glob("*/*.sqlite"))]
)
def test_every_stored_archive_is_written_up_with_only_its_sound_cross_validation(folder):
    archive = shutil.copytree(FIXTURES / folder, Path("stored")) / "archive.sqlite"
    results, text = read_results(archive), text_of(archive)
    paragraphs, tested = write_up(results), [e for e in results.cross_validations if e.sound]
    assert ("folds" in text) == ("-fold cross-validation" in paragraphs) == bool(tested)
    for value in (v for each in tested for own in each.fitness.values() for v in own.values()):
        assert f"{value:.1f} for" in paragraphs
    assert not re.search(r"\w_\w", text + paragraphs)


def described(study):
    header = header_of(study, 1)
    snapshots, terms = [Snapshot.of(header)], read_terms(header)
    (experiment,) = methods_of_data.experiments(snapshots, terms)
    return f"{experiment} {methods_of_data.tasks(snapshots, terms)}"


def test_experiments_are_described_condition_by_condition():
    text = described(find_study("shj").with_theories(["context"]))
    assert "In condition “VI”, the right answer in training was “A” for 000, 011, 101" in text
    assert text.count("imulated participants had") == 1
    text = described(find_study("bugelski"))
    assert "“19 s”, simulated participants had up to 40 blocks of 8 training trials" in text
    assert "(one every 19 s), until a block had no error" in text and "feedback" not in text


@pytest.mark.filterwarnings("ignore:.*the right answer to")
def test_categories_that_differ_among_people_or_trials_are_not_listed():
    trials = replayed_trials().dropna()
    for swapped, words in [
        (trials["who"] == "p01", "differed among participants"),
        (trials.index % 64 > 20, "did not always have the same right answer"),
    ]:
        right = trials["right"].mask(swapped, trials["right"].map({"A": "B", "B": "A"}))
        text = described(load_study(write_study(trials.assign(right=right))))
        assert words in text and "in training was" not in text and "were scored" not in text


def test_a_group_is_not_said_to_be_in_its_first_persons_condition():
    trials = trials_of(exemplar_chances(np.array([3.0, 5.0])), blocks=4)
    path = write_study(trials.assign(list=trials["who"].map({"p00": "x", "p01": "y"})))
    items = pd.read_csv("items.csv", dtype=str)
    pd.concat([items.assign(list="x"), items.assign(list="y")]).to_csv("items.csv", index=False)
    path.write_text(
        path.read_text().replace("feature_string", 'condition = "list"\nfeature_string')
    )
    fits = optimise_each(path, workers=1)
    assert "in condition “x”" in write_up(fits.first)
    assert "“x”" not in write_up(fits) + of_group(fits)


def test_counterbalanced_study_trials_are_told_and_drawn_as_they_were():
    """Two people study two stimuli each, under opposite names, and always name them rightly."""
    rows = []
    for who, own, names in ((1, "011", "AB"), (2, "010", "BA")):
        taught = list(zip(("100", own), names, strict=True))
        rows += [(who, "study", pattern, name, None) for pattern, name in taught * 2]
        rows += [(who, "test", pattern, name, name) for pattern, name in taught * 3]
    trials = pd.DataFrame(rows, columns=["subject", "phase", "pattern", "category", "response"])
    trials.assign(room=[7, 3, 5, 9] * 5).to_csv("trials.csv", index=False)
    assert "Columns not used: room." in draft_study("trials.csv").path.read_text()
    optimise("study.toml", theories=["context"], generations=1, refine=False)
    text = text_of("study.sqlite")
    assert "Of the 20 trials, 8 were study trials and 12 had no feedback" in text
    assert "There were 3 stimuli" in text and "Each participant was taught 2 of them." in text
    assert "differed among participants." in text
    drawn = figure_data(plot_predictions("study.sqlite", "log-likelihood-choices"))
    shares = dict(zip(drawn["item"], drawn["human"], strict=True))
    assert shares == {"010": 1, "011": 0, "100 → A": 1, "100 → B": 0}


@pytest.mark.parametrize(("quartiles", "shown"), [((0.1, 0.9), "0.20"), ((0.3, 0.9), "0.55")])
def test_weights_are_means_if_their_centre_is_like_hardly_anyones(group, quartiles, shown):
    model = group.results.winner(group.results.tasks[0].name)
    spread = {"weights[d1]": Spread(0.3, quartiles, 0.55, Interval(0.4, 0.7))}
    weighted = attrs.evolve(
        model,
        estimates=model.estimates | {"weights[d1]": 0.2},
        intervals=model.intervals | {"weights[d1]": Interval(0.1, 0.4)},
        population=attrs.evolve(model.population, spread=model.population.spread | spread),
    )
    models = tuple(weighted if each is model else each for each in group.results.models)
    results = attrs.evolve(group.results, models=models)
    paragraph, summary = write_up(results), " ".join(as_text(of_leaders(results)).split())
    assert f"attribute) = {shown} (" in paragraph and f"weights[d1] {shown} (" in summary
    for text in (paragraph, summary):
        assert ("so those are means" in text) == (shown == "0.55")
