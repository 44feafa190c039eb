"""An experiment on the recall of positions, with a condition for each skill and arrangement."""

from pathlib import Path

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import Board, Viewing
from chrest_sim.core.experiment.experiment import Condition, Item, Phase
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.names import plain
from chrest_sim.data.spec import BoardsSpec, ExperimentSpec, stated_in
from chrest_sim.tasks.experiments.corpora import ENGINE_GAMES, Positions, read_corpus

UNSEEN_SHARE = 20  # Without a file of tests, one position in this many is kept for them.


def files_of(spec: BoardsSpec) -> list[str]:
    return [name for name in (spec.practice, spec.tests) if name and plain(name) != ENGINE_GAMES]


def board_conditions(spec: BoardsSpec, experiment: ExperimentSpec, folder: Path) -> list[Condition]:
    for key in stated_in(experiment):
        if key not in ("name", "summary", "boards"):
            raise InputError(f"Leave out {key}, which does nothing in an experiment on boards.")
    if not (spec.seconds and spec.nodes):
        raise InputError("Give it at least one each of seconds and nodes.")
    board, practice, tests = _materials(spec, folder)
    stimuli = [Stimulus(f"{seconds:g}", [1000 * seconds]) for seconds in spec.seconds]
    phase = Phase("test", [Item(each.name) for each in stimuli], kind="test", shuffled=False)
    stated = spec.positions or ["game"]
    kinds = stated if isinstance(stated, dict) else {kind: kind for kind in stated}
    conditions = []
    for arrangement, kind in kinds.items():
        for skill, nodes in spec.nodes.items():
            name = f"{skill} {arrangement}" if len(spec.nodes) > 1 else arrangement
            design = Design(stimuli=stimuli, viewing=Viewing(board, practice, tests, nodes, kind))
            conditions.append(Condition(name if len(kinds) > 1 else skill, design, [phase]))
    return conditions


def _materials(spec: BoardsSpec, folder: Path) -> tuple[Board, str, str]:
    """No position of the tests is practised."""

    def read(name: str, board: Board | None) -> Positions:
        source = folder / Path(name).expanduser() if name in files_of(spec) else name
        move = spec.move if ".pgn" in name.lower() else None
        found = read_corpus(source, pieces=spec.pieces, board=board, move=move)
        if not isinstance(found, Positions) or found.board != (board or found.board):
            raise InputError(f"{name} holds no positions on this board. Give FEN, PGN or grids.")
        return found

    if spec.move is not None and not any(".pgn" in name.lower() for name in files_of(spec)):
        raise InputError("Leave out move, which is for files that end in .pgn.")
    corpus = read(spec.practice, None)
    if spec.tests:
        tests = read(spec.tests, corpus.board).diagrams
    else:
        tests = list(dict.fromkeys(corpus.diagrams))[::UNSEEN_SHARE]
    unseen = set(tests)
    if not (practice := [each for each in corpus.diagrams if each not in unseen]):
        raise InputError("Every position for practice is also in the tests. Give others.")
    return corpus.board, "".join(practice), "".join(tests)
