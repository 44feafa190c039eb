"""A recall in words, fixation by fixation."""

from collections.abc import Callable

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.experiment.boards import EMPTY, Board
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.theories.chrest.patterns import as_text
from chrest_sim.theories.chrest.perception.viewing import Fixation, Recall


def _grid(board: Board, *drawings: Callable[[str], str]) -> list[tuple[str, ...]]:
    """Boards side by side, three characters to a square. The files are the first row."""
    files = "".join(f" {board.squares[file * board.ranks][0]} " for file in range(board.files))
    ranks = (
        (str(board.ranks - row), *("".join(map(draw, squares)) for draw in drawings))
        for row in range(board.ranks)
        for squares in [board.squares[row :: board.ranks]]
    )
    return [("", *(files for _ in drawings)), *ranks]


def _memory(fixation: Fixation) -> StateTable:
    rows = [
        (
            "root" if isinstance(each.node, str) else f"#{each.node}",
            " + ".join(filter(None, (as_text(each.image), as_text(each.fillings))))
            + "  (hypothesis)" * (each.node == fixation.hypothesis),
        )
        for each in fixation.held
    ]
    kept = [("kept", as_text(fixation.kept))] if fixation.kept else []
    return StateTable("Short-term memory, latest first: image + fillings", ("", ""), rows + kept)


def fixation_states(recall: Recall) -> list[tuple[str, State]]:
    board, position, count = recall.eye.board, recall.eye.position, len(recall.fixations)

    def state(fixation: Fixation) -> State:
        field = board.around(fixation.square, recall.settings.field_of_view)

        def shown(square: str) -> str:
            return ("[{}]" if square == fixation.square else " {} ").format(
                position.get(square, EMPTY)
            )

        grid = _grid(board, shown, lambda square: shown(square) if square in field else "   ")
        return StateTable("The board, and the field of view", ("", "", ""), grid), _memory(fixation)

    return [
        (
            f"fixation {number} of {count}, until {in_seconds(each.end_ms)}: "
            f"{each.square} ({each.rule})",
            state(each),
        )
        for number, each in enumerate(recall.fixations, start=1)
    ]


def rebuilt_state(recall: Recall) -> State:
    position, rebuilt = recall.eye.position, recall.rebuilt()

    def recalled(square: str) -> str:
        if square not in rebuilt:
            return " - " if square in position else f" {EMPTY} "
        return (" {} " if rebuilt[square] == position.get(square) else "({})").format(
            rebuilt[square]
        )

    grid = _grid(recall.eye.board, lambda square: f" {position.get(square, EMPTY)} ", recalled)
    boards = StateTable("The position, and its recall: (wrong), - missed", ("", "", ""), grid)
    return boards, *map(_memory, recall.fixations[-1:])
