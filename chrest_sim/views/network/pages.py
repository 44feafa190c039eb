"""The pages that explore and replay a network, and the saving of one in any format."""

import gzip
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import MAX_TRIALS, InputError, require_count
from chrest_sim.core.experiment.boards import Board
from chrest_sim.core.output import Output, Sealed, ending_of
from chrest_sim.core.types import Json
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.tasks.experiments.corpora import Items
from chrest_sim.theories.chrest.compiled.grown import GrownNetwork
from chrest_sim.theories.chrest.graph.description import short_name, working_state
from chrest_sim.theories.chrest.graph.network import (
    ACTION,
    MODALITIES,
    Node,
    Tree,
    as_chunk,
    as_text,
)
from chrest_sim.theories.chrest.participants import ChrestParticipant
from chrest_sim.views.documents import simulation as trial_words
from chrest_sim.views.html.pages import render
from chrest_sim.views.network.excerpt import (
    Owner,
    actions_in_words,
    as_dot,
    as_graphml,
    excerpt_of,
    owner_of,
    tree_of,
)

NETWORK = Sealed("network", (".svg", ".pdf", ".png", ".graphml", ".dot"))
PAGE = Sealed("page of a network", (".html",))
GROWTH_POINTS = 150
MOST_REPLAYED = 20_000  # trials, each of which adds to the size of the page


def _explorer_page(source: Owner) -> str:
    network, roots = tree_of(source)
    owner = trial_words.who(source) if isinstance(source, Run) else ""
    board, growth = None, []
    if isinstance(network, GrownNetwork):
        studied = np.unique(np.linspace(0, network.studied, GROWTH_POINTS).astype(int))
        growth = np.column_stack([studied, network.sizes_after(studied)]).tolist()
        board = network.board
    vocabulary = dict(board.items) if board else {}
    columns = _columns(network, ACTION if ACTION in roots else MODALITIES[1], vocabulary)
    # Like numbers compress best if their first bytes lie together, then their second, and so on.
    planes = np.concatenate(list(columns.values())).astype("<i4").view("u1").reshape(-1, 4).T
    return render(
        "explorer.html",
        title=f"The network of {owner}" if owner else "A CHREST network",
        about={
            "lengths": [[name, len(column)] for name, column in columns.items()],
            "vocabulary": list(vocabulary),
            "items": _kind_of_item(network, vocabulary),
            "marksEnds": isinstance(owner_of(source), ChrestParticipant),
            "roots": {_number(network, root): root for root in roots},
            "board": board and _about_board(board),
            "growth": growth,
            "size": len(network),
            "link": "name" if len(roots) > 1 else "association",
        },
        numbers=b64encode(gzip.compress(planes.tobytes(), 6, mtime=0)).decode(),
    )


def _about_board(board: Board) -> Json:
    derived = {"chess": board.is_chess, "items": len(board.items), "notation": board.notation}
    return attrs.asdict(board) | derived


def _kind_of_item(network: Tree, vocabulary: Iterable[str]) -> Items | None:
    """How the search divides its text."""
    if isinstance(network, LearntNetwork):
        return network.items
    return "words" if any(len(item) > 1 for item in vocabulary) else "letters"


def _number(network: Tree, node: Node | None) -> int:
    """The visual root is 0, and the other follows the last node."""
    if isinstance(node, str):
        return 0 if node == MODALITIES[0] else len(network.nodes()) + 1
    return -1 if node is None else node


def _columns(
    network: Tree, other_root: Node, vocabulary: dict[str, int]
) -> dict[str, Sequence[int]]:
    nodes: list[Node] = [MODALITIES[0], *network.nodes(), other_root]
    columns: dict[str, Sequence[int]] = {
        "parent": [_number(network, network.parent(node)) for node in nodes],
        "link": [_number(network, network.linked(node)) for node in nodes],
    }
    for part in (network.test, network.contents, network.image, network.slots):
        runs = list(map(part, nodes))
        columns[f"{part.__name__}Sizes"] = list(map(len, runs))
        items = chain.from_iterable(runs)
        columns[part.__name__] = [vocabulary.setdefault(item, len(vocabulary)) for item in items]
    similar = list(map(network.similar, nodes))
    columns["similarSizes"] = list(map(len, similar))
    columns["similar"] = list(map(int, chain.from_iterable(similar)))
    actions = list(map(network.actions, nodes))
    columns["actionsSizes"] = list(map(len, actions))
    columns["actions"] = [_number(network, end) for own in actions for end in own]
    weights = np.array([weight for own in actions for weight in own.values()], np.float32)
    columns["weights"] = weights.view(np.int32).tolist()
    return columns


def can_replay(learnt: Owner, is_whole: bool) -> bool:
    """Whether a replay could show how this was learnt: all of it, if the whole is wanted."""
    has_film = isinstance(learnt, Run) and isinstance(learnt.participant, ChrestParticipant)
    return has_film and not (is_whole and excerpt_of(learnt).note)


def _film(run: Run, count: int) -> tuple[list[Json], dict[Node, list[Json]]]:
    """Return a frame for now and for each trial, and the changes to each node's image and links."""
    network, _ = tree_of(run)
    person = run.participant
    if not isinstance(person, ChrestParticipant):
        raise InputError("Learning of this kind has no replay. Explore its network instead.")
    frames: list[Json] = []
    changes: dict[Node, list[Json]] = defaultdict(list)
    for trial in chain([None], islice(run, count)):
        latest, number = person.latest, run.progress.trials
        for node in [*latest.path, *latest.grown, *latest.changed] if trial else network.graph:
            now: Json = {"image": as_chunk(network.image(node)), "name": network.linked(node)}
            now["actions"] = list(network.actions(node))
            now["weights"] = actions_in_words(network, node)
            if not changes[node] or any(changes[node][-1][key] != now[key] for key in now):
                changes[node].append({"frame": len(frames), "trial": number, **now})
        rows: list[tuple[str, object]] = [*trial_words.events(run, trial)] if trial else []
        for name, value in working_state(person.memory, latest).rows:
            rows.append((str(name)[0].upper() + str(name)[1:], value))
        when, path = trial_words.when(run, trial), latest.path if trial else []
        frames.append({"trial": number, "when": when, "rows": rows, "path": path})
    return frames, changes


def _replay_page(run: Run, count: int, depth: int | None, subtree: int | None) -> str:
    from chrest_sim.views.network import drawing

    frames, changes = _film(run, count)
    excerpt = excerpt_of(run, depth=depth, subtree=subtree, trimmed=False)
    network, drawn = excerpt.network, excerpt.children
    ever = dict.fromkeys((node, each["name"]) for node in drawn for each in changes[node])
    links = [(node, end) for node, end in ever if end in drawn]
    # The final network is laid out once, so nothing moves while it grows.
    actions = list(excerpt.action_links())
    weights = (each["weights"] for node, _ in actions for each in changes[node])
    placed = drawing.TreeLayout(excerpt, [*links, *actions], weights, numbered=True)
    # A link may lead to a node that is not drawn.
    undrawn = {end for _, end in ever} - {None, *drawn}
    nodes = {}
    for node in (*drawn, *sorted(undrawn, key=str)):
        cut = [c for c in network.children(node) if node in drawn and c not in drawn]
        nodes[str(node)] = {
            "title": short_name(node),
            "modality": network.modality(node),
            "test": as_text(network.test(node)),
            "contents": as_text(network.contents(node)),
            "hidden": [changes[below][0]["frame"] for c in cut for below, _ in network.walk(c)],
            "changes": changes[node],
        }
    return render(
        "replay.html",
        title=trial_words.who(run),
        settings=trial_words.settings(run.model, run.condition.design),
        note=excerpt.note,
        layout=placed,
        parent_of=network.parent,
        sizes=drawing,
        colours=drawing.name_colours(excerpt),
        associations=excerpt.link_kind == "association",
        names=links,
        actions=actions,
        film={"frames": frames, "nodes": nodes, "link": excerpt.link_kind.capitalize()},
    )


def save_network(
    source: Owner,
    output: str | Path,
    *,
    depth: int | None = None,
    subtree: int | None = None,
    force: bool = False,
) -> None:
    """Write a CHREST network as it is now, in the format that the ending of ``output`` names.

    ``.svg``, ``.pdf`` and ``.png`` give a drawing, ``.graphml`` and ``.dot`` a graph for other
    tools, and ``.html`` a page on which to explore and search the whole network.

    :param source: A :class:`Run` of CHREST, its participant, or a network from :func:`learn`.
    :param depth: Show only the nodes within so many tests of the top.
    :param subtree: Show only the node of this number, and those below it.
    :param force: Replace ``output`` even if it holds something other than an earlier network.
    """
    ending = ending_of(Path(output), *NETWORK.endings, *PAGE.endings)
    target = Output(output, PAGE if ending in PAGE.endings else NETWORK, force)
    if target.kind is PAGE:
        if depth is not None or subtree is not None:
            raise InputError("The explorer holds the whole network. Leave out depth and subtree.")
        target.write(_explorer_page(source).encode())
    elif ending in (".graphml", ".dot"):
        whole = excerpt_of(source, depth=depth, subtree=subtree, most=None)
        target.write(as_dot(whole).encode() if ending == ".dot" else as_graphml(whole))
    else:
        from chrest_sim.views.figures.plotting import as_bytes
        from chrest_sim.views.network.drawing import network_figure

        target.write(as_bytes(network_figure(source, depth=depth, subtree=subtree), ending))


def save_replay(
    run: Run,
    output: str | Path,
    *,
    trials: int | None = None,
    depth: int | None = None,
    subtree: int | None = None,
    force: bool = False,
) -> None:
    """Advance a run of CHREST, and write an HTML page that replays the growth of its network.

    It runs so many more ``trials``, or by default to the end. ``depth``, ``subtree`` and ``force``
    are as in :func:`save_network`.
    """
    if trials is not None:
        require_count("the number of trials", trials, 0, MAX_TRIALS)
    if run.finished:
        raise InputError("The run is over, so there is nothing to replay. Give a new Run.")
    target = Output(output, PAGE, force)
    left = run.condition.trials - run.progress.position
    count = left if trials is None else min(trials, left)
    if count > MOST_REPLAYED:
        raise InputError(
            f"A page replays at most {MOST_REPLAYED:,} trials, not {count:,}. Stop sooner."
        )
    target.write(_replay_page(run, count, depth, subtree).encode())
