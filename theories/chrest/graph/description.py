"""CHREST's state in words, for people to read."""

from collections.abc import Callable, Iterable

import attrs

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.experiment.boards import EMPTY, Board
from chrest_sim.core.model.participant import Branch, State, StateTable, StateTree
from chrest_sim.theories.chrest.graph.memory import Memory
from chrest_sim.theories.chrest.graph.network import MODALITIES, Node, Tree, as_chunk, as_text
from chrest_sim.theories.chrest.graph.viewing import Fixation, Recalled

LEGEND = "test → #node <image> ┄ name ⇒ associate"
ACTION_MARK = "↦"
ACTION_LEGEND = f"test → #node <image> {ACTION_MARK} action weight"


@attrs.frozen
class LatestTrial:
    """The path along which the latest stimulus was sorted, and the nodes grown or changed since."""

    path: list[Node] = attrs.field(factory=list)
    grown: list[Node] = attrs.field(factory=list)
    changed: list[Node] = attrs.field(factory=list)


def short_name(node: Node) -> str:
    return f"{node} root" if node in MODALITIES else f"#{node}"


def label(network: Tree, node: Node) -> str:
    """A node in one line: the test that leads to it, its number, its image and its name."""
    text = short_name(node)
    if node not in MODALITIES:
        text = f"{as_text(network.test(node))} → {text} {as_chunk(network.image(node))}"
    for action, weight in network.actions(node).items():
        text += f" {ACTION_MARK} {as_text(network.contents(action))} {weight:.3g}"
    if (end := network.linked(node)) is None:
        return text
    if network.modality(node) == "verbal":
        return f"{text} ⇒ {short_name(end)} {as_chunk(network.image(end))}"
    return f"{text} ┄ {as_text(network.contents(end)) or '(verbal root)'}"


def working_state(memory: Memory, latest: LatestTrial) -> StateTable:
    network = memory.network
    steps = (f"{as_text(network.test(node))} (#{node})" for node in latest.path[1:])
    rows = [("sorted along", " → ".join(["root", *steps]) if latest.path else "")]
    for modality in MODALITIES:
        held = (
            "root" if node == modality else f"#{node} {as_chunk(network.image(node))}"
            for node in memory.short_term[modality]
        )
        rows.append((f"{modality} STM", " | ".join(held)))
    rows.append(("busy until", in_seconds(memory.busy_until)))
    return StateTable("Path and short-term memories (latest first)", ("", ""), rows)


def legend_of(branches: Iterable[Branch]) -> str:
    return ACTION_LEGEND if any(ACTION_MARK in each.label for each in branches) else LEGEND


def tree_of(network: Tree, latest: LatestTrial, roots: Iterable[Node]) -> StateTree:
    branches = [
        Branch(depth, label(network, node), node in latest.path, node in latest.grown)
        for root in roots
        for node, depth in network.walk(root)
    ]
    legend = legend_of(branches)
    return StateTree(f"Long-term memory, nodes: {len(network):,} ({legend})", branches)


def _grid(board: Board, *drawings: Callable[[str], str]) -> list[tuple[str, ...]]:
    """Boards side by side, three characters to a square. The files are the first row."""
    files = "".join(f" {board.squares[file * board.ranks][0]} " for file in range(board.files))
    rows = [("", *(files for _ in drawings))]
    for row in range(board.ranks):
        squares = board.squares[row :: board.ranks]
        rows.append((str(board.ranks - row), *("".join(map(draw, squares)) for draw in drawings)))
    return rows


def _memory(network: Tree, fixation: Fixation) -> StateTable:
    rows = []
    for node, fillings in fixation.held.items():
        held = " + ".join(filter(None, map(as_text, (network.remembered(node), fillings))))
        if node == fixation.hypothesis:
            held += "  (hypothesis)"
        rows.append(("root" if node in MODALITIES else f"#{node}", held))
    if fixation.kept:
        rows.append(("kept", as_text(fixation.kept)))
    return StateTable("Short-term memory, latest first: image + fillings", ("", ""), rows)


def fixation_state(recall: Recalled, number: int) -> tuple[str, State]:
    board, position, fixation = recall.eye.board, recall.eye.position, recall.fixations[number]
    field = board.around(fixation.square, recall.model.field_of_view)

    def shown(square: str) -> str:
        piece = position.get(square, EMPTY)
        return f"[{piece}]" if square == fixation.square else f" {piece} "

    grid = _grid(board, shown, lambda square: shown(square) if square in field else "   ")
    boards = StateTable("The board, and the field of view", ("", "", ""), grid)
    when = f"fixation {number + 1} of {len(recall.fixations)}, until {in_seconds(fixation.end_ms)}"
    heading = f"{when}: {fixation.square} ({fixation.rule})"
    return heading, (boards, _memory(recall.network, fixation))


def rebuilt_state(recall: Recalled) -> State:
    position, rebuilt = recall.eye.position, recall.position

    def recalled(square: str) -> str:
        if square not in rebuilt:
            return " - " if square in position else f" {EMPTY} "
        piece = rebuilt[square]
        return f" {piece} " if piece == position.get(square) else f"({piece})"

    grid = _grid(recall.eye.board, lambda square: f" {position.get(square, EMPTY)} ", recalled)
    boards = StateTable("The position, and its recall: (wrong), - missed", ("", "", ""), grid)
    return boards, *(_memory(recall.network, last) for last in recall.fixations[-1:])
