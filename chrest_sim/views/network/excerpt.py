"""The part of a network that is shown, and a line that says what is not."""

import attrs

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import MAX_TRIALS, InputError, require_count
from chrest_sim.core.model.participant import Participant
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.theories.chrest.network import MODALITIES, Link, Node, Tree
from chrest_sim.theories.chrest.participants import ChrestParticipant
from chrest_sim.theories.chrest.patterns import Modality
from chrest_sim.theories.chrest.perception.participants import Judge, Viewer

MOST_NODES = 400
TRUNK_NODES = 50
Owner = Run | Participant | LearntNetwork


@attrs.frozen(eq=False)
class Excerpt:
    """``children`` has a key for each node shown; ``tops`` are the stimuli's, then any labels'."""

    network: Tree
    tops: tuple[Node, ...]
    children: dict[Node, list[Node]]
    hidden_below: dict[Node, int]
    note: str

    def links(self) -> list[tuple[Node, Node]]:
        """Return the naming or association links that have both ends shown."""
        links = ((node, self.network.linked(node)) for node in self.children)
        return [(node, end) for node, end in links if end is not None and end in self.children]

    def semantic_links(self) -> list[tuple[Node, Node]]:
        """Return those that have both ends shown, one for each way."""
        links = ((node, end) for node in self.children for end in self.network.similar(node))
        return [link for link in links if link[1] in self.children]

    @property
    def link_kind(self) -> Link:
        return "name" if len(self.tops) > 1 else "association"


def tree_of(source: Owner) -> tuple[Tree, tuple[Modality, ...]]:
    """Return a network with the root of its stimuli, and then that of any labels."""
    owner = source.participant if isinstance(source, Run) else source
    if isinstance(owner, LearntNetwork):
        return owner.tree, (owner.tree.root,)
    if isinstance(owner, Viewer | Judge):
        return owner.network, ("visual" if isinstance(owner, Viewer) else "verbal",)
    if not isinstance(owner, ChrestParticipant):
        raise InputError("Only CHREST has a network. Give a Run or a participant of Chrest.")
    return owner.memory.network, MODALITIES if owner.design.categories else (owner.modality,)


def excerpt_of(
    source: Owner,
    *,
    depth: int | None = None,
    subtree: int | None = None,
    most: int | None = MOST_NODES,
    instead: int = TRUNK_NODES,
) -> Excerpt:
    """Choose the stimuli's nodes from ``subtree`` down to ``depth``.

    Of more than ``most``, choose ``instead`` so many that have most below them.
    """
    network, (modality, *labels) = tree_of(source)
    if depth is not None:
        require_count("depth", depth, 0, MAX_TRIALS)
    top: Node = modality if subtree is None else subtree
    if subtree is not None and not (
        0 < subtree <= len(network) and network.modality(top) == modality
    ):
        raise InputError(
            f"There is no {modality} node {subtree}. The terminal's tree shows the numbers."
        )
    levels = dict(network.walk(top))
    sizes = dict.fromkeys(levels, 1)
    for node in reversed(levels):
        if (parent := network.parent(node)) in sizes:
            sizes[parent] += sizes[node]
    chosen = [node for node in levels if depth is None or levels[node] <= depth]
    reasons = [f"outside the subtree of node {subtree}"] if subtree is not None else []
    if len(chosen) < len(levels):
        reasons.append(f"below depth {depth}")
    if most is not None and len(chosen) > most + 1:
        chosen = sorted(chosen, key=lambda node: -sizes[node])[: instead + 1]
        reasons.append(f"beyond the {instead} with most below them")
    chosen.sort(key=levels.__getitem__)
    verbal = [node for root in labels for node, _ in network.walk(root)]
    shown = {*chosen, *verbal}
    children = {
        node: [child for child in network.children(node) if child in shown]
        for node in (*chosen, *verbal)
    }
    hidden_below = {
        node: sum(sizes[child] for child in network.children(node) if child not in shown)
        for node in children
    }
    hidden = len(network) - sum(isinstance(node, int) for node in shown)
    note = f"{hidden:,} of {len(network):,} nodes are hidden: those {' or '.join(reasons)}."
    return Excerpt(network, (top, *labels), children, hidden_below, note if hidden else "")
