"""The pages that explore and replay a network, and the saving of one in any format."""

import gzip
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.engine.runner import Run, Trial
from chrest_sim.core.errors import MAX_TRIALS, InputError, require_count
from chrest_sim.data.output import Output, Sealed, ending_of
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.studies.simulation.saved_runs import SAVED_RUN, save_run
from chrest_sim.theories.chrest.compiled.grown import GrownNetwork
from chrest_sim.theories.chrest.graph.description import short_name, working_state
from chrest_sim.theories.chrest.graph.network import END, MODALITIES, Node, Tree, as_chunk, as_text
from chrest_sim.theories.chrest.participants import ChrestParticipant
from chrest_sim.views.documents import simulation as trial_words
from chrest_sim.views.documents.simulation import settings
from chrest_sim.views.html.pages import render
from chrest_sim.views.network import layout
from chrest_sim.views.network.excerpt import Owner, as_dot, as_graphml, excerpt_of, tree_of

NETWORK = Sealed("network", (".svg", ".pdf", ".png", ".graphml", ".dot"))
PAGE = Sealed("page of a network", (".html",))
GROWTH_POINTS = 150
MOST_REPLAYED = 20_000


def _explorer_page(source: Owner) -> str:
    network, roots = tree_of(source)
    owner = trial_words.who(source) if isinstance(source, Run) else ""
    board = network.board if isinstance(network, GrownNetwork) else None
    vocabulary = dict(board.items) if board else {}
    columns = _columns(network, vocabulary)
    # Like numbers compress best if their first bytes lie together, then their second, and so on.
    planes = np.concatenate(list(columns.values())).astype("<i4").view("u1").reshape(-1, 4).T
    return render(
        "explorer.html",
        title=f"The network of {owner}" if owner else "A CHREST network",
        about={
            "lengths": [[name, len(column)] for name, column in columns.items()],
            "vocabulary": ["$" if item == END else item for item in vocabulary],
            "end": vocabulary.get(END, -1),
            "roots": {_number(network, root): root for root in roots},
            "board": board and {**attrs.asdict(board), "chess": board.is_chess},
            "growth": _growth(network),
            "link": "name" if len(roots) > 1 else "association",
        },
        numbers=b64encode(gzip.compress(planes.tobytes(), 6, mtime=0)).decode(),
    )


def _growth(network: Tree) -> list[list[int]]:
    """Return how many nodes there were after so much had been studied, if that is known."""
    if not isinstance(network, GrownNetwork):
        return []
    studied = np.linspace(0, network.studied, GROWTH_POINTS).astype(int)
    return list(np.column_stack([studied, network.sizes_after(studied)]).tolist())


def _number(network: Tree, node: Node | None) -> int:
    """The visual root is 0, and the verbal one follows the last node."""
    if isinstance(node, str):
        return MODALITIES.index(node) * (len(network) + 1)
    return -1 if node is None else node


def _columns(network: Tree, vocabulary: dict[str, int]) -> dict[str, Sequence[int]]:
    nodes: list[Node] = [MODALITIES[0], *range(1, len(network) + 1), MODALITIES[1]]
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
    return columns


class _Film:
    """A frame for each trial, and each node's image and name whenever they changed."""

    def __init__(self, run: Run) -> None:
        tree_of(run)
        if not isinstance(run.participant, ChrestParticipant):
            raise InputError("Learning of this kind has no replay. Explore its network instead.")
        self._run, self._person = run, run.participant
        self.frames: list[dict[str, Any]] = []
        self.changes: dict[Node, list[dict[str, Any]]] = defaultdict(list)
        self._note(list(self._person.graph))
        self._add_frame(None)

    def add(self, trial: Trial) -> None:
        latest = self._person.latest
        self._note([*latest.path, *latest.grown, *latest.changed])
        self._add_frame(trial)

    def _note(self, nodes: list[Node]) -> None:
        network = self._person.memory.network
        for node in nodes:
            now = {"image": as_chunk(network.image(node)), "name": network.linked(node)}
            changes = self.changes[node]
            if not changes or any(changes[-1][key] != value for key, value in now.items()):
                trial = self._run.progress.trials
                changes.append({"frame": len(self.frames), "trial": trial, **now})

    def _add_frame(self, trial: Trial | None) -> None:
        run, person = self._run, self._person
        events = trial_words.events(run, trial) if trial else []
        state = working_state(person.memory, person.latest).rows
        self.frames.append(
            {
                "trial": run.progress.trials,
                "when": trial_words.when(run, trial),
                "rows": [*events, *((str(k)[0].upper() + str(k)[1:], v) for k, v in state)],
                "path": person.latest.path if trial else [],
            }
        )


def _replay_page(run: Run, trials: int | None, depth: int | None, subtree: int | None) -> str:
    from chrest_sim.views.network.drawing import name_colours

    left = run.condition.trials - run.progress.position
    count = left if trials is None else min(trials, left)
    if count > MOST_REPLAYED:
        raise InputError(
            f"A page replays at most {MOST_REPLAYED:,} trials, not {count:,}. Stop sooner."
        )
    film = _Film(run)
    for trial in islice(run, count):
        film.add(trial)

    excerpt = excerpt_of(run, depth=depth, subtree=subtree, trimmed=False)
    network, colours = excerpt.network, name_colours(excerpt)
    changes = {node: film.changes[node] for node in excerpt.children}
    ever = dict.fromkeys((node, each["name"]) for node in changes for each in changes[node])
    links = [(node, end) for node, end in ever if end in changes]
    # The final network is laid out once, so nothing moves while it grows.
    placed = layout.lay_out(excerpt, links, numbered=True)
    ends = {end for _, end in ever} - {None}
    nodes = {
        str(node): {
            "title": short_name(node),
            "modality": network.modality(node),
            "test": as_text(network.test(node)),
            "contents": as_text(network.contents(node)),
            "hidden": [
                film.changes[below][0]["frame"]
                for child in (network.children(node) if node in changes else ())
                if child not in changes
                for below, _ in network.walk(child)
            ],
            "changes": film.changes[node],
        }
        # A link may lead to a node that is not drawn.
        for node in (*changes, *sorted(ends - changes.keys(), key=str))
    }
    return render(
        "replay.html",
        title=trial_words.who(run),
        settings=settings(run.model, run.condition.design),
        note=excerpt.note,
        layout=placed,
        sizes=layout,
        colours=colours,
        associations=excerpt.link_kind == "association",
        names=[(node, name, placed.link(node, name)) for node, name in links],
        film={"frames": film.frames, "nodes": nodes, "link": excerpt.link_kind.capitalize()},
    )


def save_network(
    source: Owner,
    output: str | Path,
    *,
    depth: int | None = None,
    subtree: int | None = None,
    force: bool = False,
) -> None:
    """Write a CHREST network as it is now: SVG, PDF, PNG, GraphML, DOT or, to explore it, HTML."""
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

        figure = network_figure(excerpt_of(source, depth=depth, subtree=subtree))
        target.write(as_bytes(figure, ending))


def save_replay(
    run: Run,
    output: str | Path,
    *,
    trials: int | None = None,
    depth: int | None = None,
    subtree: int | None = None,
    force: bool = False,
) -> None:
    """Run a CHREST participant for some trials, or to the end, and write a page that replays it."""
    if trials is not None:
        require_count("the number of trials", trials, 0, MAX_TRIALS)
    if run.finished:
        raise InputError("The run is over, so there is nothing to replay. Give a new Run.")
    target = Output(output, PAGE, force)
    target.write(_replay_page(run, trials, depth, subtree).encode())


def save_learning(
    source: Run | LearntNetwork,
    output: Path,
    *,
    trials: int | None,
    explore: bool,
    force: bool,
    **part: Any,
) -> None:
    """Write a network, or the ``part`` at some depth and subtree, after a new run's ``trials``.

    A page replays the learning if it can show all of it, and otherwise explores the network.
    """
    kinds = {ending: kind for kind in (NETWORK, PAGE, SAVED_RUN) for ending in kind.endings}
    kind = Output(output, kinds[ending_of(output, *kinds)], force).kind
    is_whole = all(limit is None for limit in part.values())
    if isinstance(source, LearntNetwork):
        if kind is SAVED_RUN:
            raise InputError(
                "JSON is for a participant's run. For other tools, end it in .graphml."
            )
        return save_network(source, output, force=force, **part)
    learnt = source.fork().advance(trials)
    replays = kind is PAGE and not explore and isinstance(source.participant, ChrestParticipant)
    if replays and not (is_whole and excerpt_of(learnt).note):
        return save_replay(source, output, trials=trials, force=force, **part)
    if kind is not SAVED_RUN:
        return save_network(learnt, output, force=force, **part)
    if not is_whole:
        raise InputError("JSON holds the whole participant. Leave out --depth and --subtree.")
    return save_run(learnt, output, force=force)
