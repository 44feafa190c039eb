"""CHREST on boards and strings: against the Java CHREST, and the tables against the graph."""

import json
import re
from itertools import product
from pathlib import Path

import attrs
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chrest_sim import (
    Chrest,
    Condition,
    Design,
    Draws,
    Experiment,
    Item,
    Phase,
    Run,
    Stimulus,
    learn,
    load_run,
    save_run,
    simulate,
)
from chrest_sim.core.draws import REPORTING_COHORT, SELECTION_COHORT, Purpose
from chrest_sim.core.engine.choice_of_engine import run_cohort
from chrest_sim.core.engine.cohort import run_plain
from chrest_sim.core.experiment.boards import CHESS, Board, Viewing, fen_rows
from chrest_sim.core.experiment.drawn_stimuli import practice_draws
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.data.study_file.load import find_experiment
from chrest_sim.tasks.experiments.corpora import read_corpus
from chrest_sim.testing.contract import seeded
from chrest_sim.theories.chrest.compiled.growth import shuffled
from chrest_sim.theories.chrest.graph import learning, viewing
from chrest_sim.theories.chrest.graph.chunks import ChunkMemory
from chrest_sim.theories.chrest.graph.eye import Eye, chess_moves
from chrest_sim.theories.chrest.graph.learning import build_templates
from chrest_sim.theories.chrest.graph.moves import study_move
from chrest_sim.theories.chrest.graph.network import Network, as_text


def position(fen):
    return CHESS.position(CHESS.diagram(fen_rows(fen)))


def number(node):
    return node if isinstance(node, int) else 0


def rows_of(network):
    return [
        [
            number(network.parent(node)),
            *(as_text(part(node)) for part in (network.test, network.contents, network.image)),
            list(network.similar(node)),
            " ".join(network.slots(node)),
        ]
        for node in range(1, len(network) + 1)
    ]


class LedEye(Eye):
    def __init__(self, memory, step):
        super().__init__(memory, position(step["board"]), Draws())
        self.script = step["fixations"].split()

    def _choose(self, draws, any_piece_first):
        marked = self.script[len(self.path) - 1]
        square = marked.rstrip("!?*")
        if "!" in marked or "?" in marked:
            assert self.guided() == (square if "!" in marked else None)
        return square, "guided" if "!" in marked else "nearby piece" if "*" in marked else "move"


def done(memory, step):
    found = {}
    if step["do"] == "learn":
        found["node"] = number(learning.learn(memory, tuple(step["pattern"].split())))
    elif step["do"] == "recognise":
        found["node"] = number(memory.recognise(tuple(step["pattern"].split())))
    elif step["do"] == "templates":
        build_templates(memory)
        found["count"] = sum(bool(slots) for _, slots in memory.network.graph.nodes(data="slots"))
    elif step["do"] == "study":
        viewing.study(eye := LedEye(memory, step), len(eye.script))
    else:
        assert step["do"] == "recall"
        eye = LedEye(memory, step)
        recall = viewing.Recalled(eye, 250 * len(eye.script))
        scores = recall.scores
        found = {
            "recalled": recall.recalled,
            "filled": [as_text(memory.fillings(node)) for node in memory.held],
            "correct": round(scores["recall"] * len(eye.position) / 100),
            "missed": scores["omissions"],
            "wrong": scores["commissions"],
        }
    state = {"stm": list(map(number, memory.held)), "nodes": len(memory.network)}
    return found | state | {"busy_until": memory.busy_until}


def check_boards(case):
    model = Chrest(variant="java", **case["settings"])
    memory = ChunkMemory(Network(), model, CHESS)
    for step in case["steps"]:
        expected = {k: step[k] for k in step.keys() - {"do", "pattern", "board", "fixations"}}
        assert expected.items() <= done(memory, step).items(), (case["name"], step)
    assert rows_of(memory.network) == case["network"]


def check_grammar(case):
    tested = [string for string, _, _ in case["tests"]]
    stimuli = [Stimulus(each, each) for each in dict.fromkeys(case["studied"] + tested)]
    phases = [
        Phase("study", [Item(s, "yes") for s in case["studied"]], kind="study", shuffled=False),
        Phase("test", list(map(Item, tested)), kind="test", shuffled=False),
    ]
    design = Design(stimuli=stimuli, categories=["yes", "no"], recognition=True)
    experiment = Experiment("grammar", [Condition("all", design, phases)])
    run = Run(Chrest(variant="java"), experiment).advance(len(case["studied"]))
    twin = simulate(Chrest(), experiment, participants=1).items
    twin = {item.name: item.probabilities["yes"] for item in twin}
    for (string, chunks, accepted), trial in zip(case["tests"], run, strict=True):
        network = run.participant.network
        found = ["".join(network.contents(n)) for n in learning.split(network, tuple(string))]
        assert (found, trial.given == "yes", twin[string]) == (chunks.split(), accepted, accepted)


@pytest.mark.shared
def test_every_case_of_the_java_chrest_is_matched(reference):
    files = [f for f in (reference / "chrest-boards").rglob("*.*") if f.name != "README.md"]
    cases = [case for file in files for case in json.loads(file.read_text())]
    for case in cases:
        (check_boards if "steps" in case else check_grammar)(case)
    assert len(cases) >= 10


def test_moves_are_those_of_a_well_known_position():
    """In "Kiwipete" White has 48 moves and Black 43, two each by castling, and no pin."""
    shown = position("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R")
    for side, count in ((str.isupper, 46), (str.islower, 41)):
        assert sum(len(chess_moves(shown, s)) for s in shown if side(shown[s])) == count
    assert chess_moves({"a8": "P"}, "a8") == []


@st.composite
def corpora(draw):
    """Positions that have much in common, so that there are links and templates."""
    board = draw(
        st.sampled_from([CHESS, CHESS, Board(3, 5, "ox"), Board(11, 1, "é#"), Board(10, 12, "AB")])
    )
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    pieces = [*board.pieces, *"." * len(board.pieces)]
    usual, varied = rng.choice(pieces, board.size), draw(st.sampled_from([0.03, 0.1, 0.4]))
    usual[0] = board.pieces[0]
    changes = [rng.random(board.size) < varied * (np.arange(board.size) > 0) for _ in range(30)]
    return board, ["".join(np.where(c, rng.choice(pieces, board.size), usual)) for c in changes]


def one_of(*values):
    return st.sampled_from(values)


FOR_RECALL = {
    "fixation_ms": one_of(250, 130.5),
    "keep_chunk_ms": one_of(8_000, 700, 100),
    "keep_piece_ms": one_of(8_000, 1_000),
    "core_items": one_of(0, 1, 3),
    "first_glances": one_of("salient", "any-piece"),
    "stm_size": one_of(2, 3, 4, 7),
}
MODELS = st.builds(
    Chrest,
    variant=one_of("default", "java"),
    similarity=one_of(1, 2, 4),
    template_items=one_of(1, 2, 4),
    slot_repeats=one_of(1, 2, 3),
    field_of_view=one_of(1, 2, 3),
    **FOR_RECALL,
)


def studied_on_the_graph(model, board, diagrams, seed, passes):
    memory, draws = ChunkMemory(Network(), model, board), Draws().at(seed)
    order = [n for each in range(passes) for n in shuffled(len(diagrams), draws, each)]
    for count, chosen in enumerate(order):
        shown = board.position(diagrams[chosen])
        viewing.study(Eye(memory, shown, draws.at(Purpose.LEARN, count)))
    build_templates(memory)
    return memory


def learn_all(board, diagrams, model, seed=1):
    lines = [board.fen(board.position(each)) for each in diagrams]
    return learn(lines, model, pieces=board.pieces, seed=seed, passes=2)


def assert_same_network(twin, memory):
    assert rows_of(twin) == rows_of(memory.network)
    assert nx.utils.graphs_equal(twin.graph, memory.network.graph)
    tables = twin.tables
    assert tables.busy_until[0] == memory.busy_until
    assert tables.held[: len(memory.held)].tolist() == list(map(number, memory.held))


@settings(seeded, max_examples=40)
@given(corpora(), MODELS, st.integers(0, 99))
def test_the_tables_grow_the_graph_from_positions(corpus, model, seed):
    twin = learn_all(*corpus, model, seed)
    assert_same_network(twin, studied_on_the_graph(model, *corpus, seed, 2))


def test_the_tables_grow_the_graph_of_an_experienced_player():
    diagrams = read_corpus("engine-games").diagrams[::130]
    twin = learn([CHESS.fen(CHESS.position(each)) for each in diagrams], seed=3)
    assert len(twin) > 2_500 and twin.templates > 10
    assert_same_network(twin, studied_on_the_graph(Chrest(), CHESS, diagrams, 3, 1))


@seeded
@given(st.lists(st.text("ab$c", min_size=1, max_size=9), min_size=1, max_size=25))
def test_the_tables_grow_the_graph_from_strings(lines):
    memory = ChunkMemory(Network(), Chrest(), None)
    for line in lines * 3:
        learning.study_string(memory, tuple(line))
    twin = learn(lines * 3)
    assert_same_network(twin, memory)
    for line, chunk in zip(lines, twin.recognise_all(lines), strict=True):
        assert chunk.node == memory.network.path(tuple(line), "verbal")[-1]


@pytest.mark.parametrize("letters", ["a", "abc"])
def test_the_tables_grow_the_graph_from_streams_among_lines(letters):
    stream = "".join(np.random.default_rng(1).choice([*letters], 9_000))
    lines = ["ab", stream, stream[:1_000], stream[:1_001], "ba"]
    memory = ChunkMemory(Network(), Chrest(), None)
    for line in lines:
        learning.study_string(memory, tuple(line))
    assert_same_network(twin := learn(lines), memory)
    chunks = learning.split(memory.network, tuple(stream))
    assert twin.split(stream) == ["".join(memory.network.contents(node)) for node in chunks]


@pytest.mark.parametrize(
    "model", [Chrest(template_items=1, slot_repeats=1), Chrest(variant="java", stm_size=3)]
)
def test_the_tables_link_moves_as_the_graph_does(model):
    file = Path(__file__).parents[1] / "fixtures" / "network-2" / "games.pgn"
    games, draws = read_corpus(file, moves=True), Draws().at(5)
    memory = ChunkMemory(Network(), model, CHESS)
    order = [n for each in range(2) for n in shuffled(len(games.moves), draws, each)]
    for count, chosen in enumerate(order):
        eye = Eye(memory, CHESS.position(games.diagrams[chosen]), draws.at(Purpose.LEARN, count))
        study_move(eye, games.moves[chosen])
    build_templates(memory)
    plain, twin = memory.network, learn(file, model, moves=True, passes=2, seed=5)
    # The tables number the nodes of moves last.
    in_order = sorted(plain.nodes(), key=lambda node: plain.modality(node) == "action")
    graph = nx.relabel_nodes(plain.graph, dict(zip(in_order, twin.nodes(), strict=True)))
    assert nx.utils.graphs_equal(twin.graph, graph)
    assert len(plain) == len(twin) < len(in_order)
    assert max(weight for *_, weight in graph.edges(data="weight", default=0)) > 1


def on_boards(board, diagrams, nodes, arrangement="game"):
    materials = Viewing(board, "".join(diagrams[5:]), "".join(diagrams[:5]), nodes, arrangement)
    stimuli = [Stimulus(f"{time_ms / 1000:g}", [time_ms]) for time_ms in (100, 1_000, 9_000)]
    phase = Phase("test", [Item(each.name) for each in stimuli], kind="test")
    return Experiment("e", [Condition("all", Design(stimuli=stimuli, viewing=materials), [phase])])


def assert_engines_agree(models, experiment, people):
    (condition,) = experiment.conditions
    plan = Plan(experiment, ["test"], Chrest.quantities_in(condition.design))
    schedule = Schedule(plan, seed=2, cohort=4, participants=people)
    fast, plain = (run(ModelSet.of(models), schedule) for run in (run_cohort, run_plain))
    np.testing.assert_equal(*(attrs.asdict(each) for each in (fast, plain)))
    return fast


@settings(seeded, max_examples=40)
@given(
    corpora(), MODELS, st.fixed_dictionaries(FOR_RECALL), one_of("game", "random", "truly random")
)
def test_the_tables_recall_what_the_graph_does(corpus, model, changes, arrangement):
    experiment = on_boards(*corpus, len(learn_all(*corpus, model)) // 2, arrangement)
    assert_engines_agree([model, model.with_values(changes)], experiment, range(99, 101))


def test_the_tables_recall_what_an_experienced_players_graph_does():
    experiment = on_boards(CHESS, read_corpus("engine-games").diagrams[::20], 8_000)
    models = [Chrest(), Chrest(variant="java"), Chrest(core_items=3, keep_chunk_ms=900, stm_size=3)]
    found = assert_engines_agree(models, experiment, range(8))
    assert found.quantities["largest_chunk"].max() > 12


def test_the_tables_judge_strings_as_the_graph_does():
    models = [Chrest(), Chrest(learning_probability=0.6, most_chunks=3, lapse=0.25)]
    assert_engines_agree(models, find_experiment("reber"), range(5))


@pytest.mark.parametrize("variant", ["default", "java"])
def test_a_saved_viewer_and_a_fork_go_on_alike(variant):
    experiment = on_boards(CHESS, read_corpus("engine-games").diagrams[::90], 3_000)
    run = Run(Chrest(variant=variant, similarity=2), experiment).advance(2)
    save_run(run, "run.json")
    loaded, fork, before = load_run("run.json"), run.fork(), run.participant.save()
    assert loaded.participant.describe() == run.participant.describe()
    rest = list(fork)
    assert run.participant.save() == before
    assert list(loaded) == rest == list(run)


def test_a_saved_judge_goes_on_alike():
    run = Run(Chrest(), find_experiment("reber")).advance(9)
    save_run(run, "run.json")
    assert list(load_run("run.json")) == list(run.fork()) == list(run)


def test_random_positions_keep_the_pieces_and_truly_random_ones_their_number():
    diagrams = read_corpus("engine-games").diagrams[::900]
    game, scrambled, redrawn = (
        next(Run(Chrest(), on_boards(CHESS, diagrams, 0, kind))).stimulus.features
        for kind in ("game", "random", "truly random")
    )
    assert [item[0] for item in game] == [item[0] for item in scrambled] != [i[0] for i in redrawn]
    assert len(redrawn) == len(game) and len(set(game) & set(scrambled)) < 4


def test_reported_people_share_no_practice_with_those_of_the_search():
    searched = {
        practice_draws(1, cohort, who)
        for cohort in (*range(1, 30), SELECTION_COHORT)
        for who in range(0, 1_000, 50)
    }
    reported = {practice_draws(1, REPORTING_COHORT, who) for who in range(1_000)}
    assert (len(searched), len(reported), searched & reported) == (4, 10, set())


def test_the_grammars_strings_and_its_scores_are_the_published_ones():
    experiment, rule = find_experiment("reber"), re.compile("(TP*T)?(VX+P)*(VX+)?S")
    pools = experiment.conditions[0].design.pools
    possible = (each for size in range(3, 9) for each in product("TPVXS", repeat=size))
    assert set(pools["grammatical"]) == {each for each in possible if rule.fullmatch("".join(each))}
    assert not any(rule.fullmatch("".join(each)) for each in pools["foil"])
    shown = [trial.stimulus.features for trial in Run(Chrest(), experiment)]
    assert len(set(shown)) == 18 + 44 and not set(shown[:18]) & set(shown[18:])
    right = [44 * i.probabilities[i.name] for i in simulate(Chrest(), experiment).items]
    assert right == pytest.approx([33.6, 38.4], abs=0.6)


@pytest.mark.shared
def test_the_default_rules_give_the_trial_figures(shared_data):
    Path("s.toml").write_text(
        f"[experiment.boards]\npractice = '{shared_data}/chess/masters-move-20.fen.gz'\n"
        "nodes = { a = 500, b = 10_000, c = 300_000 }\npositions = ['game', 'random']\n"
        "seconds = [1, 5, 60]\n"
    )
    found = simulate(Chrest(), "s.toml", participants=300).items
    expected = [25, 28, 61, 21, 47, 82, 33, 73, 97, 7, 10, 39, 11, 17, 46, 20, 37, 69]
    assert [item.quantities["recall"] for item in found] == pytest.approx(expected, abs=4)
    at_5_s = [item.quantities for item in found[1:9:3]]
    assert [each["commissions"] for each in at_5_s] == pytest.approx([4, 4.7, 5.5], abs=0.7)
    assert [each["largest_chunk"] for each in at_5_s] == pytest.approx([4.9, 9.7, 18.4], abs=1)
