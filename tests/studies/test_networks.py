"""Teaching CHREST a corpus, saving and asking the network, and studies of boards."""

import gzip
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from chrest_sim import (
    Chrest,
    Context,
    DataWarning,
    InputError,
    check,
    evaluate,
    learn,
    load_network,
    load_study,
    optimise,
    read_record,
    report,
    simulate,
)
from chrest_sim.core.experiment.boards import CHESS
from chrest_sim.tasks.experiments.corpora import read_corpus

FIXTURES = Path(__file__).parents[1] / "fixtures"
START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR"
AFTER_E4_E5 = "rnbqkbnr/pppp1ppp/8/4p3/4P3/8/PPPP1PPP/RNBQKBNR"
GAME = '[Event "x"]\n\n1. e4 {best} (1. d4 d5) e5 2. Nf3 1-0\n\n'


@pytest.fixture(scope="module")
def fens():
    return [CHESS.fen(CHESS.position(each)) for each in read_corpus("engine-games").diagrams[::60]]


def written(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def saved(network):
    network.save("saved.npz")
    return Path("saved.npz").read_bytes()


def test_a_network_finds_the_words_of_its_corpus():
    network = learn(["cat", "car", "cow", "dog"], passes=50)
    assert network.split("carcow?d") == ["ca", "r", "co", "w", "?", "d"]
    assert network.recognise("cat").image == ("c", "a", "t")
    assert network.recognise("?").node is None
    assert network.passes < 50


def test_lines_with_spaces_are_words():
    network = learn(["the cat sat", "the dog sat", "the cat ran", "go"], passes=20)
    assert network.split("the dog sat go") == ["the dog", "sat", "go"]


WORDS = ["tu pi ro", "go la bu", "bi da ku", "pa do ti"]


def test_a_stream_teaches_its_words_and_random_syllables_do_not():
    def advantage(stream):
        network = learn([" ".join(stream)])
        parts = [f"{a[6:]} {b[:5]}" for a in WORDS for b in WORDS if a != b]
        known = (np.mean([len(network.split(x)) == 1 for x in each]) for each in (WORDS, parts))
        return np.subtract(*known)

    found = []
    for rng in map(np.random.default_rng, range(20)):
        order = rng.integers(1, 4, 500).cumsum() % 4
        stream = " ".join(WORDS[n] for n in order).split()[rng.integers(3) :]
        found.append((advantage(stream), advantage(rng.permutation(stream))))
    words, shuffled = np.mean(found, axis=0)
    assert words > 0.5 and abs(shuffled) < 0.15


def test_a_long_stream_is_learnt_split_and_stopped_at_a_size(run):
    stream = "".join(np.random.default_rng(0).choice([*"abcdef"], 100_000))
    assert run("learn", written("stream.txt", stream), "-o", "net")[0] == 0
    (found,) = json.loads(run("split", "net", "--file", "stream.txt", "--json")[1])
    assert "".join(found["chunks"]) == stream and len(found["chunks"]) < 30_000
    assert len(learn([stream], nodes=500)) == 500


def test_a_position_that_lacks_a_piece_is_still_recalled(fens):
    network, whole = learn(fens, passes=3), CHESS.items_of(learn(fens[:1]).position(fens[0]))
    assert network.recall(" ".join(whole[1:]), 10_000).scores["recall"] > 40


@pytest.mark.parametrize("kind", ["positions", "letters"])
def test_carrying_on_from_a_file_is_unbroken_learning(kind, fens):
    lines = fens[:300] if kind == "positions" else [fen.replace("/", "") for fen in fens[:99]]
    saved(first := learn(lines))
    resumed = learn(lines, network=load_network("saved.npz"), passes=2)
    assert saved(resumed) == saved(learn(lines, passes=3)) != saved(first)


def test_it_is_so_under_the_java_rules_too(fens):
    lines, model = fens[:300], Chrest(variant="java")
    resumed = learn(lines, network=learn(lines, model, passes=2), passes=2)
    assert saved(resumed) == saved(learn(lines, model, passes=4))


@pytest.mark.parametrize("name", ["positions", "words"])
def test_a_network_of_format_1_opens_whole(name):
    network = load_network(FIXTURES / "network-1" / f"{name}.npz")
    expected = json.loads((FIXTURES / "network-1" / "expected.json").read_text())[name]
    assert [len(network), network.templates, network.semantic_links] == expected["counts"]
    assert list(network.recognise(expected["text"]).image) == expected["image"]


def test_a_damaged_network_is_refused(fens):
    content = saved(learn(fens[:40]))
    with zipfile.ZipFile("saved.npz") as file:
        members = {name: file.read(name) for name in file.namelist()}
    Path("cut.npz").write_bytes(content[:-99])
    for name in ("parent", "test", "contents_size", "items", "links", "short_term"):
        for change in (lambda a: a + 10**6, lambda a: a - 9_999, lambda a: a.astype(object)):
            np.save(array := io.BytesIO(), change(np.load(io.BytesIO(members[f"{name}.npy"]))))
            with zipfile.ZipFile("bad.npz", "w") as file:
                for key, value in (members | {f"{name}.npy": array.getvalue()}).items():
                    file.writestr(key, value)
            with pytest.raises(InputError, match="not a whole network"):
                load_network("bad.npz")
    with pytest.raises(InputError, match="not a whole network"):
        load_network("cut.npz")


def test_the_forms_of_a_position_agree():
    diagram = read_corpus([AFTER_E4_E5]).diagrams
    grid = "\n".join(diagram[0][n : n + 8] for n in range(0, 64, 8))
    Path("a.fen.gz").write_bytes(
        gzip.compress(f"# mine\r\n{AFTER_E4_E5} w KQkq - 0 2\r\n".encode())
    )
    assert read_corpus("a.fen.gz").diagrams == diagram
    assert read_corpus(written("a.txt", GAME), move=1).diagrams == diagram
    assert read_corpus(written("a.pgn", "1. e4 e5"), move=1).diagrams == diagram
    assert len(read_corpus(written("a.pgn", GAME), move=0).diagrams) == 3
    java = f"visual-search\n8 8\n\n{grid}\n// two\n{grid}\nthe third\n{grid}\n"
    assert read_corpus(written("a.dat", java)).diagrams == diagram * 3


def test_another_game_has_its_own_board():
    found = read_corpus(["visual-search", "2 3", "", "XO.", "..X"])
    assert (found.board.files, found.board.pieces, found.diagrams) == (3, "OX", ["XO...X"])
    assert read_corpus(["XO1/2X"], pieces="OX") == found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{START}\n\n{START.replace('8/8', '8/7')}", "Line 3, .*rank 5 has 7 squares"),
        (f"{START}\n{START.replace('Q', 'X')}", "Line 2, .*'X' is no piece"),
        (f"{START}\n{START}\n{START[9:]}", "Line 3, .*7 ranks"),
        (f"{START.replace('K', 'Q')} w - - 0 1", "one king a side"),
        (f"{START} white", "fields like"),
        (GAME + GAME.replace("Nf3", "Nf6"), "game 2 .line 5, at 'Nf6'"),
        (GAME, "No game reaches Black's move 20"),
        ("visual-search\n2 2\n\nab\nba\n\nab\nb\n", "line 7: Its rank 1 has 1"),
        ("visual-search\n2 2\n\nab\n\nab\nba\n", "line 4: It has 1 ranks"),
        ("cat\ndog\nice cream", "Line 3, 'ice cream'"),
        ("paired-associate\nA : B", "paired-associate task"),
        ("\n \n", "no lines"),
    ],
)
def test_a_bad_line_is_named(text, message):
    with pytest.raises(InputError, match=message):
        learn(written("corpus.txt", text))


@pytest.mark.shared
def test_other_peoples_corpora_are_read_whole(shared_data):
    counts = {"masters-move-20.fen.gz": 50_000, "chess-positions.dat.gz": 8_644}
    for name, count in counts.items():
        assert len(read_corpus(shared_data / "chess" / name).diagrams) == count
    games = read_corpus(shared_data / "chess" / "masters-1000.pgn.gz")
    assert len(games.diagrams) + games.too_short == 1_000


def test_the_user_is_told_of_games_that_were_left_out(run):
    file = written("a.pgn", f'{GAME}[Variant "Atomic"]\n{GAME}')
    with pytest.warns(DataWarning, match="1 of 2 games left out"):
        assert learn(file, move=0).studied == 3
    status, printed, told = run("learn", file, "-o", "net", "--move", 0, "--json")
    assert (status, json.loads(printed)["studied"]) == (0, 3)
    assert "1 of 2 games left out, as not standard chess: game 2 (line 5, Atomic)" in told


def test_the_commands_learn_and_answer(run, fens):
    written("a.fen", "\n".join(fens))
    assert run("learn", "a.fen", "-o", "net", "--nodes", 3_000)[0] == 0
    assert "--from" in run("learn", "a.fen", "-o", "net")[2]
    assert "something else" in run("learn", "a.fen", "-o", "a.fen")[2]
    assert "keep that" in run("recall", "net", fens[0], "--set", "similarity=2")[2].lower()
    assert (
        "more of them"
        in run("learn", written("w", "cat"), "--items", "letters", "-o", "x", "--from", "net")[2]
    )
    grown = json.loads(run("learn", "a.fen", "-o", "net", "--from", "net", "--json")[1])
    assert grown["nodes"] == len(network := load_network("net")) > 3_000
    answer = json.loads(run("recall", "net", fens[0], "--seconds", 2, "-o", "r.svg", "--json")[1])
    assert answer["recalled"] == network.recall(fens[0], 2_000).recalled
    assert len(answer["scan_path"]) == 8 and "scan path" in Path("r.svg").read_text("utf-8")
    assert "<Pf2 Pg2" in run("recognise", "net", "Kg1 Pg2 Pf2")[1]
    assert "Only a string" in run("split", "net", "abc")[2]
    assert (
        'kind">semantic'
        in (run("network", "net", "-o", "n.graphml"), Path("n.graphml").read_text())[1]
    )


GO = """
[tables.people]
file = "people.csv"
condition = ["Level", "board"]
participant = "who"
stimulus = "shown"

[experiment.boards]
practice = "games.txt"
pieces = "XO"
nodes = { novice = 20, strong = 400 }
positions = { real = "game", shuffled = "random" }
seconds = [0.5, 3]

[[tasks]]
measure = "recall"
fitness = "rmsd"
values = "right"

[theories.chrest]
stm_size = 3
first_glances = "salient"

[search]
generations = 2
population = 4
participants = 3
fresh_participants = 100
"""


@pytest.fixture
def go_study():
    rng = np.random.default_rng(0)
    usual = rng.choice([*"XO.."], 30)
    boards = [np.where(rng.random(30) < 0.2, rng.choice([*"XO."], 30), usual) for _ in range(200)]
    written("games.txt", "\n".join("/".join(map("".join, b.reshape(5, 6))) for b in boards))
    rows = [
        f"{level};{board};{level}1;{shown};{20 + 30 * (board == 'real') + trial},5 %"
        for level in ("Novice", "strong")
        for board in ("real", "shuffled")
        for shown in ("0,5", "3")
        for trial in (0, 1)
    ]
    written("people.csv", "\n".join(["level;board;who;shown;right", *rows]))
    return written("go.toml", GO)


def test_a_strangers_experiment_on_boards_is_fitted_and_reported(go_study):
    assert set(check(go_study).data()["value"]) == {51, 21}
    results = optimise(go_study, archive="go.sqlite")
    best = results.best("chrest", "rmsd-recall")
    assert "reaction_ms" not in best.parameters and best.participants == 200
    assert evaluate(Chrest(**best.parameters), go_study)["rmsd-recall"] == best.fits["rmsd-recall"]
    assert optimise(go_study, archive="go.sqlite", generations=3).generations == 3
    expected = load_study(go_study).experiments[0].conditions
    assert read_record("go.sqlite").snapshot.experiment_of(best).conditions == expected
    shutil.move("games.txt", "gone.txt")
    with pytest.warns(UserWarning, match="games.txt"):
        assert "Recall by chrest" in report("go.sqlite").read_text("utf-8")


def test_errors_allow_for_the_practice_that_people_share(go_study):
    runs = [simulate(Chrest(), go_study, participants=500, seed=n).items[1] for n in range(30)]
    spread = np.std([each.quantities["recall"] for each in runs], ddof=1)
    said = np.mean([each.quantities_se["recall"] ** 2 for each in runs]) ** 0.5
    assert said == pytest.approx(spread, rel=0.35)
    assert simulate(Chrest(), go_study, participants=200).items[0].quantities_se is None


def test_what_cannot_be_done_on_boards_is_refused(go_study, run):
    with pytest.raises(InputError, match="cannot rebuild"):
        simulate(Context(), go_study)
    with pytest.raises(InputError, match="stalled"):
        simulate(Chrest(), written("s.toml", GO.replace("400", "3000000")), participants=1)
    with pytest.raises(InputError, match=r"link_ms does nothing"):
        load_study(written("s.toml", GO.replace("stm_size", "link_ms")))
    assert (
        "keep_piece_ms"
        in run("simulate", "chrest", "--experiment", go_study, "--set", "discrimination_ms=1")[2]
    )


def test_the_built_in_study_has_the_51_means_and_unseen_tests():
    (task,) = load_study("chess-recall").tasks
    assert (task.name, len(task.human), task.human["masters game", "1"]) == (
        "rmsd-recall",
        51,
        67.1,
    )
    viewing = task.experiment.conditions[0].design.viewing
    practised, tested = (
        {bytes(row) for row in CHESS.cells(t)} for t in (viewing.practice, viewing.tests)
    )
    assert len(practised) > 40_000 and len(tested) > 2_000 and not practised & tested
