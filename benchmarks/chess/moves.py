"""Measures how often CHREST's first choice is the move played, in games that it has not studied.

Usage: python benchmarks/chess/moves.py GAMES.pgn. Every fifth game is held out.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from chrest_sim import learn
from chrest_sim.core.experiment.boards import CHESS
from chrest_sim.core.text_files import read_text
from chrest_sim.tasks.experiments.chess_rules import legal_moves
from chrest_sim.tasks.experiments.pgn import games_in

SIZES = {"1,000": 1_000, "10,000": 10_000, "100,000": 100_000, "one pass": None}
SEEDS = (1, 2, 3)
OPENING_PLIES = 20


def plies_of(games):
    return [game.plies for game in games_in("".join(games), 0, with_plies=True)]


def scores(ply, counts, networks, number):
    """Yield each chooser and seed, whether it had a move, and its chance of being right."""
    fen = f"{CHESS.fen(CHESS.position(ply.diagram))} {ply.fields}"
    legal = legal_moves(fen)
    most = max(counts[move] for move in legal)
    commonest = [move for move in legal if counts[move] == most]
    yield "random", 0, True, 1 / len(legal)
    yield "commonest", 0, True, (ply.move in commonest) / len(commonest)
    for (size, seed), network in networks.items():
        moves = network.choose_move(fen, seed=number * len(SEEDS) + seed).moves
        yield size, seed, bool(moves), float(bool(moves) and moves[0].move == ply.move[1:])


def percentage(values):
    """The mean over positions, with a standard error in which games are the clusters."""
    games = values.groupby("game").agg(["sum", "count"])
    mean, clusters = values.mean(), len(games)
    squares = ((games["sum"] - mean * games["count"]) ** 2).sum()
    error = np.sqrt(squares * clusters / (clusters - 1)) / len(values)
    return f"{100 * mean:.1f} ± {100 * error:.2f}"


def by_stage(values):
    is_opening = values.index.get_level_values("ply") < OPENING_PLIES
    parts = {"all": values, "moves 1-10": values[is_opening], "later": values[~is_opening]}
    return {name: percentage(part) for name, part in parts.items()}


def main(file):
    games = re.split(r"(?m)^(?=\[Event )", read_text(Path(file)))[1:]
    studied = [game for number, game in enumerate(games) if number % 5 != 4]
    known, held_out = plies_of(studied), plies_of(games[4::5])
    held_out = [plies for plies in held_out if plies not in known]
    counts = Counter(ply.move for plies in known for ply in plies)
    networks = {
        (size, seed): learn(studied, moves=True, nodes=nodes, seed=seed)
        for size, nodes in SIZES.items()
        for seed in SEEDS
    }
    places = [(game, n, ply) for game, plies in enumerate(held_out) for n, ply in enumerate(plies)]
    print(f"{len(studied)} games studied; {len(held_out)} held out, of {len(places):,} positions")
    rows = [
        (game, place, *score)
        for number, (game, place, ply) in enumerate(places)
        for score in scores(ply, counts, networks, number)
    ]
    table = pd.DataFrame(rows, columns=["game", "ply", "chooser", "seed", "has_move", "right"])
    means = table.groupby(["chooser", "game", "ply"]).mean()
    right, no_move = means["right"], 1 - means["has_move"]
    for name in ("random", "commonest"):
        print(f"{name}: {by_stage(right[name])}")
    for size in SIZES:
        own = [networks[size, seed] for seed in SEEDS]
        seeds = 100 * table[table["chooser"] == size].groupby("seed")["right"].mean()
        print(f"\n{size}: {list(map(len, own))} nodes, {[n.studied for n in own]} positions")
        print(f"  right, by seed: {seeds.round(2).tolist()}")
        measures = {
            "right": right[size],
            "no move": no_move[size],
            "right, guessing if it has no move": right[size] + no_move[size] * right["random"],
            "right, less the commonest move": right[size] - right["commonest"],
        }
        for name, values in measures.items():
            print(f"  {name}: {by_stage(values)}")


if __name__ == "__main__":
    main(sys.argv[1])
