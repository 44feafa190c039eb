"""Learning and choosing moves in chess, after CHUMP (Gobet & Jansen, 1994).

A move is written with its piece, as in ``Pe2e4``. In its own network it is sorted by the piece on
its square, and then by where that goes.
"""

from collections import defaultdict
from collections.abc import Collection

import attrs

from chrest_sim.theories.chrest.graph.eye import Eye
from chrest_sim.theories.chrest.graph.network import ACTION, Network, Node, Pattern
from chrest_sim.theories.chrest.graph.viewing import STUDY_FIXATIONS, study


def tests_of(move: str) -> Pattern:
    return move[:3], move[3:]


def learn_move(network: Network, move: str) -> Node:
    """Return a move's node, having grown it if need be."""
    tests = tests_of(move)
    path = network.path(tests, ACTION)
    for depth in range(len(path), len(tests) + 1):
        path.append(network.grow(path[-1], tests[depth - 1 : depth], image=tests[:depth]))
    return path[-1]


def study_move(eye: Eye, move: str) -> None:
    """Study a position, and add 1 to the link from each chunk in mind to the move played."""
    memory, network = eye.memory, eye.memory.network
    # Or the hypothesis could be a chunk of some earlier position.
    memory.held = []
    study(eye)
    for chunk in memory.held:
        if chunk != memory.root:
            action = learn_move(network, move)
            network.link_action(chunk, action, network.actions(chunk).get(action, 0) + 1)


@attrs.frozen
class Voter:
    """A chunk, and the ``weight`` of its link to a move: how often the two have come together."""

    node: Node
    contents: Pattern
    image: Pattern
    weight: float


@attrs.frozen
class Candidate:
    """A ``move`` such as ``e2e4`` or ``e7e8q``. Each of its ``chunks`` gives it one vote."""

    move: str
    chunks: list[Voter]

    @property
    def votes(self) -> int:
        return len(self.chunks)

    @property
    def weight(self) -> float:
        return sum(chunk.weight for chunk in self.chunks)


class MoveChoice:
    """The ``moves`` that came to mind in a position, and are among the ``legal`` ones.

    They are in order of votes, then of weight, and then of the alphabet.
    """

    def __init__(self, eye: Eye, fen: str, legal: Collection[str]) -> None:
        self.fen, self.position, self.legal = fen, eye.position, [move[1:] for move in legal]
        self.side = "White" if fen.split()[1] == "w" else "Black"
        memory, network = eye.memory, eye.memory.network
        for _ in range(STUDY_FIXATIONS):
            if eye.fixate() != "guided":
                # Chunks are reached as they were when their links were learnt.
                memory.recognise(eye.items_on(eye.field), learning=True)
        voters = defaultdict[str, list[Voter]](list)
        for node in memory.held:
            for action, weight in network.actions(node).items():
                if (move := "".join(network.contents(action))) in legal:
                    chunk = network.contents(node), network.remembered(node)
                    voters[move[1:]].append(Voter(node, *chunk, weight))
        found = (Candidate(move, chunks) for move, chunks in voters.items())
        self.moves = sorted(found, key=lambda each: (-each.votes, -each.weight, each.move))

    def __repr__(self) -> str:
        return f"MoveChoice({self.fen!r}, {[each.move for each in self.moves]})"
