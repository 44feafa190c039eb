"""Learning the moves of games, and choosing one."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from Chessnut import Game

from chrest_sim import InputError, figure_data, learn, load_network, plot_moves
from chrest_sim.core.experiment.boards import CHESS
from chrest_sim.tasks.experiments.chess_rules import in_full, legal_moves
from chrest_sim.tasks.experiments.corpora import read_corpus
from chrest_sim.tasks.experiments.pgn import games_in

FIXTURES = Path(__file__).parents[1] / "fixtures"
GAMES = FIXTURES / "network-2" / "games.pgn"
START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR"


@pytest.fixture(scope="module")
def player():
    return learn(GAMES, moves=True, passes=20)


def saved(network):
    network.save("saved.npz")
    return Path("saved.npz").read_bytes()


def after(fen, move):
    game = Game(f"{fen} 0 1", validate=False)
    game.apply_move(move[1:])
    return in_full(str(game))


def perft(fen, depth):
    moves = legal_moves(fen)
    return len(moves) if depth == 1 else sum(perft(after(fen, move), depth - 1) for move in moves)


@pytest.mark.parametrize(
    ("fen", "depth", "count"),
    [
        (START, 2, 400),
        ("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", 2, 2_039),
        ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 3, 2_812),
        ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1", 2, 264),
        ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 2, 1_486),
    ],
)
def test_legal_moves_give_the_published_perft_counts(fen, depth, count):
    assert perft(in_full(fen), depth) == count


def test_each_position_of_a_game_comes_with_the_move_played_in_it():
    for game in games_in(GAMES.read_text(), 0, with_plies=True):
        for ply, diagram in zip(game.plies, game.diagrams, strict=True):
            fen = f"{CHESS.fen(CHESS.position(ply.diagram))} {ply.fields}"
            assert ply.move in legal_moves(in_full(fen))
            assert after(fen, ply.move).split()[0] == CHESS.fen(CHESS.position(diagram))
    assert {"Ke1g1", "ke8c8", "Pe5f6", "Pg7h8q"} < set(read_corpus(GAMES, moves=True).moves)
    ending = read_corpus(['[FEN "4k3/8/8/8/8/8/1p6/R3K3 b - -"]', "1... bxa1=N *"], moves=True)
    assert ending.moves == ["pb2a1n"]
    assert ending.diagrams == read_corpus(["4k3/8/8/8/8/8/1p6/R3K3"]).diagrams


def test_only_legal_moves_get_votes_and_the_chunks_links_are_edges(player):
    for side, own in (("w", "12"), ("b", "78")):
        moves = player.choose_move(f"{START} {side}").moves
        assert moves and all(each.move[1] in own for each in moves)
        ranks = [(each.votes, each.weight) for each in moves]
        assert ranks == sorted(ranks, reverse=True)
        for each in moves:
            for chunk in each.chunks:
                links = player.graph.out_edges(chunk.node, data="weight")
                ends = {"".join(player.contents(end))[1:]: w for _, end, w in links if w}
                assert ends[each.move] == chunk.weight


@pytest.mark.parametrize(
    ("fen", "played", "move", "where_illegal"),
    [
        ("4k3/8/8/8/8/8/8/4K2R w K -", "O-O", "e1g1", "4k3/8/8/8/8/8/8/4K2R w -"),
        ("4k3/8/8/8/8/8/8/4K2R w K -", "O-O", "e1g1", "4kr2/8/8/8/8/8/8/4K2R w K"),
        ("4k3/8/8/3pP3/8/8/8/4K3 w - d6", "exd6", "e5d6", "4k3/8/8/3pP3/8/8/8/4K3 w"),
        ("8/4P3/8/8/8/8/k7/4K3 w - -", "e8=Q", "e7e8q", "8/4P3/8/8/8/8/k7/r3K3"),
        ("4k3/8/8/8/8/8/4N3/4K3 w - -", "Nc3", "e2c3", "4k3/4r3/8/8/8/8/4N3/4K3"),
    ],
)
def test_a_move_is_chosen_only_where_it_is_legal(fen, played, move, where_illegal):
    network = learn([f'[FEN "{fen}"]', f"1. {played} *"], moves=True, passes=20)
    assert [each.move for each in network.choose_move(fen).moves] == [move]
    assert network.choose_move(where_illegal).moves == []


@pytest.mark.parametrize(
    ("fen", "message"),
    [
        ("Pe2 Ke1", "ranks"),
        (f"{START} white", "w or b"),
        (START.replace("K", "Q"), "one king"),
        ("7k/6K1/8/8/8/8/8/8", "No game can reach it"),
        ("7k/7Q/6K1/8/8/8/8/8", "Black is in check"),
        ("4k3/8/8/8/8/8/8/4K2R w KQ", "castling. Give one like K"),
        (f"{START} w KQkq e6", "en passant"),
    ],
)
def test_an_illegal_position_is_refused(player, fen, message):
    with pytest.raises(InputError, match=message):
        player.choose_move(fen)


def test_carrying_on_adds_to_the_links_only_with_moves():
    saved(first := learn(GAMES, moves=True))
    resumed = learn(GAMES, network=load_network("saved.npz"), moves=True, passes=2)
    assert saved(resumed) == saved(learn(GAMES, move=0, moves=True, passes=3)) != saved(first)
    larger = learn(GAMES, network=first, move=0)
    assert len(larger) > len(first) and larger.action_links == first.action_links
    without = learn(GAMES, move=0)
    assert "action" not in without.graph and learn(GAMES, network=without, moves=True).moves
    few = learn(GAMES, moves=True, nodes=30)
    assert few.studied < 10 and sum(few.action_links.values()) <= 4 * few.studied


def test_a_network_of_format_2_opens_whole():
    network = load_network(FIXTURES / "network-2" / "player.npz")
    expected = json.loads((FIXTURES / "network-2" / "expected.json").read_text())
    assert [len(network), len(network.moves), len(network.action_links)] == expected["counts"]
    found = network.choose_move(START).moves
    assert [[each.move, each.votes, each.weight] for each in found] == expected["moves"]


def test_damaged_action_links_are_refused(player):
    saved(player)
    with zipfile.ZipFile("saved.npz") as file:
        members = {name: file.read(name) for name in file.namelist()}
    rows = np.load(io.BytesIO(members["actions.npy"]))
    shifts = [(10**6, 0, 0), (0, 10**6, 0), (0, -1, 0), (0, 0, -1), 0.5]
    for damaged in (*(rows + shift for shift in shifts), rows[0], rows[:, :2], rows[:0]):
        np.save(array := io.BytesIO(), damaged)
        with zipfile.ZipFile("bad.npz", "w") as file:
            for name, content in (members | {"actions.npy": array.getvalue()}).items():
                file.writestr(name, content)
        with pytest.raises(InputError, match="not a whole network"):
            load_network("bad.npz")


def test_the_commands_learn_moves_and_choose(run, player):
    assert run("learn", GAMES, "--move", 0, "--moves", "--passes", 20, "-o", "net")[0] == 0
    moves = json.loads(run("move", "net", START, "--json", "-o", "m.svg")[1])["moves"]
    choice = player.choose_move(START)
    assert [each["move"] for each in moves] == list(figure_data(plot_moves(choice))["move"])
    assert all(each["votes"] == len(each["chunks"]) > 0 for each in moves)
    assert "White plays e2e4" in Path("m.svg").read_text("utf-8")
    assert "game is over" in run("move", "net", "7k/5Q2/6K1/8/8/8/8/8 b")[1]
    assert "No chunk" in run("move", "net", "7k/8/6K1/8/8/8/8/8 b")[1]
    assert "--moves" in run("move", FIXTURES / "network-1" / "positions.npz", START)[2]
    assert "move as 0" in run("learn", GAMES, "--move", 5, "--moves", "-o", "x")[2]
    assert "PGN" in run("learn", "engine-games", "--moves", "-o", "x")[2]
