"""Real files that nobody tidied, read through study files alone, against their known answers."""

import json
import re
from pathlib import Path

import attrs
import numpy as np
import pytest

from chrest_sim import (
    Context,
    InputError,
    Run,
    check,
    draft_study,
    evaluate,
    load_study,
    optimise,
    optimise_each,
    report,
)
from chrest_sim.data.study_file.load import open_study_file

pytestmark = pytest.mark.shared


@pytest.fixture
def study(shared_data):
    def write(text, name="study.toml"):
        Path(name).write_text(text.replace("FIELD", (shared_data / "field").as_posix()), "utf-8")
        return name

    return write


def human(study, task):
    found = next(each for each in study.tasks if each.name == task)
    return dict(zip(found.labels, found.observed, strict=True))


MEDIN_SCHAFFER = """
response_stage = false
[tables.stimuli]
file = "FIELD/medin-schaffer-1978/stimuli.csv"
features = ["Dimension1", "Dimension2", "Dimension3", "Dimension4"]
[tables.answers]
file = "FIELD/medin-schaffer-1978/observed_probabilities.csv"
[experiment]
stimuli = "stimuli"
categories = ["A", "B"]
members = { A = ["1110", "1010", "1011", "1101", "0111"], B = ["1100", "0110", "0001", "0000"] }
phases = [{ kind = "training" }, { kind = "test" }]
[[tasks]]
name = "sse"
table = "answers"
phase = "test"
measure = "choice-proportion"
category = "A"
values = "Observed_Probabilities"
match = "position"
[theories]
context = { guessing = 0 }
prototype = { guessing = 0 }
[search]
generations = 100
"""


def test_medin_and_schaffer(study):
    results = optimise(study(MEDIN_SCHAFFER))
    data = {cell: p for (_, cell), p in human(load_study("study.toml"), "sse").items()}
    assert (data["1110"], data["1010"], data["1111"]) == (0.78, 0.88, 0.94)
    values = list(data.values())
    assert round(np.mean([*values[:5], *(1 - p for p in values[5:9])]), 4) == 0.8544
    context, prototype = results.best("context"), results.best("prototype")
    assert [round(each.fitness, 4) for each in results.entries()] == [0.0595, 0.2049]
    assert context.parameters["weights"] == pytest.approx((0.242, 0.196, 0.253, 0.309), abs=1e-3)
    assert context.parameters["sensitivity"] == pytest.approx(7.06, abs=0.01)
    assert prototype.parameters["sensitivity"] == pytest.approx(3.23, abs=0.01)
    with pytest.raises(InputError, match="match = 'position'"):
        load_study(study(MEDIN_SCHAFFER.replace('match = "position"', "")))


NOSOFSKY = """
response_stage = false
[tables.answers]
file = "FIELD/nosofsky-1989/Nosofsky_1989_DataSets.xlsx"
stimulus = "Stimulus"
condition = "condition"
parts = [
    { range = "A7:D23", fields = { condition = "size" } },
    { range = "A7:A23, F7:G23", fields = { condition = "angle" } },
    { range = "A7:A23, I7:J23", fields = { condition = "criss-cross" } },
    { range = "A7:A23, L7:M23", fields = { condition = "diagonal" } },
]
[tables.stimuli]
file = "FIELD/nosofsky-1989/Nosofsky_1989_MDS_solution.xlsx"
stimulus = "Stimulus"
features = ["xi1", "xi2"]
[experiment]
stimuli = "stimuli"
categories = [1, 2]
attributes = "continuous"
phases = [{ kind = "training" }, { kind = "test" }]
[experiment.conditions]
size.members = { 1 = [2, 5, 7, 8], 2 = [11, 12, 14] }
angle.members = { 1 = [2, 6, 9], 2 = [3, 7, 12, 15] }
criss-cross.members = { 1 = [4, 7, 10, 13], 2 = [1, 2, 15, 16] }
diagonal.members = { 1 = [2, 3, 7, 12], 2 = [5, 10, 14, 15] }
[theories.context]
guessing = 0
distance_exponent = 2
similarity_exponent = 2
weights = "per condition"
sensitivity = "per condition"
category_bias = "per condition"
[[tasks]]
name = "all"
table = "answers"
phase = "test"
measure = "choices"
counts = { 1 = "Cat-1", 2 = "Cat-2" }
fitness = "log-likelihood"
"""
CONDITIONS = ["size", "angle", "criss-cross", "diagonal"]


@pytest.mark.slow
def test_nosofsky(study):
    counts = human(load_study(study(NOSOFSKY)), "all")
    totals = [sum(n for (where, _), n in counts.items() if where == each) for each in CONDITIONS]
    assert totals == [2405, 2665, 2405, 2795]
    assert (counts["size", "9: 1"], counts["size", "9: 2"]) == (23, 51)
    assert (counts["angle", "2: 1"], counts["angle", "2: 2"]) == (155, 116)

    results = optimise("study.toml")
    best, (entry,) = results.best("context"), results.entries()
    logs = np.log(best.fits["all"].predictions) * list(counts.values())
    for name, expected, loss in (
        ("size", (0.103, 1.60, 0.500), 814.69),
        ("angle", (0.982, 3.20, 0.428), 1050.49),
    ):
        w, c, b = (
            best.parameters[f"{k}@{name}"] for k in ("weights", "sensitivity", "category_bias")
        )
        assert (w[0], c, b[0]) == pytest.approx(expected, abs=0.006)
        assert -logs[[where == name for where, _ in counts]].sum() == pytest.approx(loss, abs=0.01)
    assert (entry.free_parameters, entry.at_bounds) == (12, {})
    assert entry.bic == pytest.approx(2 * entry.fitness + 12 * np.log(sum(totals)))
    assert "sensitivity@diagonal" in report("study.sqlite").read_text("utf-8")


def test_nosofskys_csv_files_agree_with_his_workbooks(study):
    text = NOSOFSKY[NOSOFSKY.index("[tables.stimuli]") :].replace(
        "Nosofsky_1989_MDS_solution.xlsx", "nosofsky_1989_similarities.csv"
    )
    text = text.replace('"Cat-1", 2 = "Cat-2" }', '"Cat-1-a", 2 = "Cat-2-a" }\ncondition = "angle"')
    text += '[tables.answers]\nfile = "FIELD/nosofsky-1989/nosofsky_1989_responses.csv"\n'
    from_csv = load_study(study(text + 'stimulus = "Stimulus"', "other.toml"))
    from_xlsx = load_study(study(NOSOFSKY))
    assert from_csv.experiments[0].conditions == from_xlsx.experiments[0].conditions
    assert len(human(from_csv, "all").items() & human(from_xlsx, "all").items()) == 32


LEWANDOWSKY = """
[tables.trials]
file = "FIELD/lewandowsky-2011/lewan11tld_first20.csv"
participant = "subj"
condition = "type"
block = "block"
feature_string = "logstim"
category = "logcat"
response = "resp"
time = "RT"
time_unit = "s"
[theories.context]
[experiment]
categories = [0, 1]
"""
REAL_ONLY = "where = { RT = { missing = false } }\n"


def by_type(values, cell="all"):
    return [round(values[str(number), cell], 4) for number in range(1, 7)]


def test_lewandowskys_curves_count_the_trials_that_were_filled_in(study):
    found = check(
        study(
            LEWANDOWSKY
            + 'phases = { kind = "training", blocks = 12, criterion = 2, frequency = "twice" }\n'
            + '[tables.trials.fields]\ntwice = 2\n[[tasks]]\nname = "curve"\nmeasure = "errors"\n'
            + 'by = "block"\nfilled = true\n[[tasks]]\nname = "all"\nmeasure = "errors"\n'
            + 'by = "all"\nfilled = true\n'
            + f'[[tasks]]\nname = "real"\nmeasure = "errors"\nby = "all"\n{REAL_ONLY}'
            + "filled = false\n"
            + f'[[tasks]]\nname = "blocks"\nmeasure = "blocks-to-criterion"\n{REAL_ONLY}'
        )
    )
    curve, everything, real, blocks = (human(found.study, task.name) for task in found.study.tasks)
    assert by_type(curve, "1") == [0.2, 0.3906, 0.3344, 0.3469, 0.4406, 0.4656]
    assert by_type(everything) == [0.0589, 0.1122, 0.1161, 0.1594, 0.1935, 0.2255]
    assert by_type(real) == [0.1456, 0.1952, 0.1679, 0.2161, 0.2797, 0.2910]
    assert sum(blocks.values()) * 16 * 20 == pytest.approx(23_040 - 8_160)
    assert (found.tasks[2].rows, found.tasks[2].participants) == (23_040, 20)
    assert list(found.tasks[2].left_out.values()) == [8_160]


def test_lewandowskys_likelihood_leaves_them_out(study):
    replay = f'replay = "trials"\nfresh_start = ["session", "phase"]\n{REAL_ONLY}'
    tasks = '[[tasks]]\nmeasure = "choices"\nfitness = "log-likelihood"\n'
    tasks += '[[tasks]]\nname = "times"\nmeasure = "response-time"\nby = "trial"\n'
    found = load_study(study(LEWANDOWSKY + replay + tasks))
    assert (len(found.experiments[0].conditions), found.tasks[0].observed.sum()) == (
        120,
        23_040 - 8_160,
    )
    types, times = (
        {each.name: each.group for each in found.experiments[0].conditions},
        human(found, "times"),
    )
    medians = [np.median([t for (c, _), t in times.items() if types[c] == k]) for k in "123456"]
    assert medians == pytest.approx([620, 890, 850, 780, 820, 970], abs=5.01)
    with pytest.raises(InputError, match="Are they seconds"):
        load_study(study((LEWANDOWSKY + replay + tasks).replace('time_unit = "s"', "")))


BOWMAN = """
response_stage = false
[tables.events]
file = "FIELD/bowman-2020/sub-{subject}/func/sub-{subject}_task-{task}_run-{run}_events.tsv"
participant = "subject"
feature_string = "stim_file"
characters = [1, 8]
category = "trial_type"
response = "response"
time = "response_time"
time_unit = "s"
[experiment]
replay = "events"
categories = [1, 2]
study_trials = { task = "train" }
test_trials = { task = ["imtest", "fintest"] }
order = ["run", "onset"]
runs = [
    { task = "train", run = [1, 2] }, { task = "imtest", run = 1 },
    { task = "train", run = [3, 4] }, { task = "imtest", run = 2 },
    { task = "train", run = [5, 6] }, { task = "imtest", run = 3 },
    { task = "train", run = [7, 8] }, { task = "imtest", run = 4 },
    { task = "fintest" },
]
[theories]
context = { weights = "equal" }
prototype = { weights = "equal" }
[search]
generations = 8
population = 10
"""


def task(name, measure, by, where="fintest", more=""):
    keys = f'name = "{name}"\nmeasure = "{measure}"\nby = "{by}"\nwhere = {{ task = "{where}" }}'
    return f"[[tasks]]\n{keys}\n{more}\n"


def test_bowman(study):
    wrong, first = 'unanswered = "wrong"', "category = 1"
    found = check(
        study(
            BOWMAN
            + task("answered", "accuracy", "all")
            + task("all", "accuracy", "all", more=wrong)
            + task("interim", "accuracy", "run", "imtest", wrong)
            + task("distance", "choice-proportion", "prot1distance", more=first)
            + task("times", "response-time", "trial")
        )
    )
    assert (found.tables[0].files, found.tables[0].rows) == (64, 768 + 352 + 272)
    assert (found.tasks[0].used, found.tasks[0].left_out["unanswered"]) == (264, 8)
    assert human(found.study, "answered") == {("all", "all"): pytest.approx(236 / 264)}
    assert human(found.study, "all") == {("all", "all"): pytest.approx(236 / 272)}
    interim = list(human(found.study, "interim").values())
    assert np.round(interim, 4).tolist() == [0.7273, 0.7955, 0.7841, 0.8977]
    assert human(found.study, "distance")["all", "2"] == 57 / 64
    assert round(np.median(found.study.tasks[-1].observed)) == 1859
    kinds = [item.kind for item in found.study.experiments[0].conditions[0].phases[0].items]
    assert kinds == (["study"] * 48 + ["test"] * 22) * 4 + ["test"] * 68

    with pytest.raises(InputError, match="another category for other people"):
        load_study(study(BOWMAN + task("items", "choice-proportion", "item", more=first)))
    unordered = BOWMAN[: BOWMAN.index("order =")] + BOWMAN[BOWMAN.index("[theories]") :]
    with pytest.raises(InputError, match="comes before or after"):
        load_study(study(unordered + task("all", "accuracy", "all")))


def test_bowmans_participants_each_learn_their_own_prototypes(study):
    fits = optimise_each(
        study(BOWMAN + task("final", "choices", "trial", more='fitness = "log-likelihood"'))
    )
    assert list(fits.results) == ["202", "203", "205", "206"]
    assert sum(each.tasks[0].responses for each in fits.results.values()) == 264
    for name, prototype in (("202", "00000000"), ("203", "10101100"), ("205", "11111111")):
        own = load_study("study.toml", participant=name)
        run = Run(own.theories[1].theory(), own.experiments[0]).advance()
        assert "".join(map(str, run.participant.describe()[0].rows[0][1:-1])) == prototype
        assert fits.results[name].entries()[1].fitness < fits.results[name].tasks[0].chance


FIVE_FOUR = "1110 1010 1011 1101 0111 1100 0110 0001 0000 1001 1000 1111 0010 0101 0011 0100"
ITEM_NAMES = [
    f"{letter}{n + 1}" for letter, count in zip("ABT", (5, 4, 7), strict=True) for n in range(count)
]
FEATURES_OF = ", ".join(f'{n} = "{f}"' for n, f in zip(ITEM_NAMES, FIVE_FOUR.split(), strict=True))
MEMBERS = NOSOFSKY.split("[experiment.conditions]\n")[1].split("\n[theories")[0]
LIKELY = None
ANSWERS = {
    "medin-schaffer-1978": [
        "{" + MEDIN_SCHAFFER.split("members = {")[1].split("\n")[0],
        LIKELY,
        LIKELY,
    ],
    "johansen-palmeri-2002": [f"{{ {FEATURES_OF} }}", LIKELY, LIKELY],
    "nosofsky-1989": [f"{{ {', '.join(MEMBERS.splitlines())} }}", LIKELY],
    "lewandowsky-2011": [LIKELY, LIKELY],
    "bowman-2020": [BOWMAN.split("runs = ")[1].split("\n[theories]")[0]],
}


def drafted(shared_data, name):
    """The draft of a whole folder, with nothing changed but the answers to its questions."""
    draft, answers = draft_study(shared_data / "field" / name, force=True), ANSWERS.get(name, [])
    assert len(draft.questions) == len(answers)
    left = iter(answers)
    question = r'(?m)^# (\w+) = (.*)\n\w+ = "\?\?\?"$'
    text = re.sub(
        question, lambda m: f"{m[1]} = {next(left) or m[2]}", draft.path.read_text("utf-8")
    )
    draft.path.write_text(text, "utf-8")
    return open_study_file(draft.path, strict=True).study()


@pytest.mark.parametrize(
    "name",
    [
        "bowman-2020-all/trials",
        *(f"six-problems/{n}" for n in ("rehder", "nosofsky", "lewandowsky")),
    ],
)
def test_tidy_tables_get_no_question(shared_data, name):
    written = shared_data / "field" / f"{name.replace('trials', 'study')}.toml"
    theirs = open_study_file(written, strict=True).experiments()[0][0]
    ours = drafted(shared_data, f"{name}.csv").experiments[0]
    for one, other in zip(ours.conditions, theirs.conditions, strict=True):
        assert attrs.evolve(one, name=other.name) == other


def test_drafts_of_item_values_need_only_answers(shared_data):
    for name, weights, sensitivity, sse in (
        ("medin-schaffer-1978", (0.242, 0.196, 0.253, 0.309), 7.06, 0.0595),
        ("johansen-palmeri-2002", (0.321, 0.151, 0.324, 0.204), 8.58, 0.0230),
    ):
        model = Context(sensitivity=sensitivity, weights=weights)
        (fit,) = evaluate(model, drafted(shared_data, name)).values()
        assert fit.fitness == pytest.approx(sse, abs=1e-4)


def test_the_draft_of_nosofskys_workbooks_needs_only_answers(shared_data, study):
    found, written = drafted(shared_data, "nosofsky-1989"), load_study(study(NOSOFSKY))
    assert list(found.tasks[0].observed) == list(written.tasks[0].observed)
    trained = [
        {c.name: (c.design, c.phases[0].items) for c in each.experiments[0].conditions}
        for each in (found, written)
    ]
    assert trained[0] == trained[1]


def test_drafts_of_trials_give_the_replays_that_were_written_for_them(shared_data, study):
    likelihood = '[[tasks]]\nmeasure = "choices"\nfitness = "log-likelihood"\n'
    problems = f'replay = "trials"\nfresh_start = "type"\n{REAL_ONLY}'
    for name, text in (("lewandowsky-2011", LEWANDOWSKY + problems), ("bowman-2020", BOWMAN)):
        found, written = drafted(shared_data, name), load_study(study(text + likelihood))
        assert found.experiments[0].conditions == written.experiments[0].conditions
        assert found.tasks[0].human == written.tasks[0].human


@pytest.mark.slow
def test_every_task_file_of_the_java_chrest_opens(shared_data, run):
    files = [p for p in sorted((shared_data / "chrest").glob("*.txt")) if p.stem != "LICENSE"]
    assert len({path.read_text().split()[0] for path in files}) == 4
    for path in files:
        code, out, _ = run(
            "simulate", "chrest", "--experiment", path, "--participants", 3, "--json"
        )
        found = json.loads(out)
        assert code == 0
        assert all(each["failures"] == 0 for each in found["learning"]), path.name
        if not found["learning"]:
            assert (len(found["items"]), found["items"][0]["probabilities"]) == (
                16,
                {"A": 1, "B": 0},
            )
        assert run("network", "--experiment", path, "-o", "network.svg")[0] == 0
