"""The part of a network that is shown, and a line that says what is not."""

import attrs

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError, require_count
from chrest_sim.core.limits import MAX_TRIALS
from chrest_sim.core.model.participant import Participant
from chrest_sim.theories.chrest.network import Link, Network, Node
from chrest_sim.theories.chrest.participants import ChrestParticipant

MOST_NODES = 400


@attrs.frozen(eq=False)
class Excerpt:
    """``children`` has a key for each node shown; ``tops`` are the stimuli's, then any labels'."""

    network: Network
    tops: tuple[Node, ...]
    children: dict[Node, list[Node]]
    hidden_below: dict[Node, int]
    note: str

    def links(self) -> list[tuple[Node, Node]]:
        """Return the naming or association links that have both ends shown."""
        links = ((node, self.network.linked(node)) for node in self.children)
        return [(node, end) for node, end in links if end is not None and end in self.children]

    @property
    def link_kind(self) -> Link:
        return "name" if len(self.tops) > 1 else "association"


def chrest_participant(source: Run | Participant) -> ChrestParticipant:
    participant = source.participant if isinstance(source, Run) else source
    if not isinstance(participant, ChrestParticipant):
        raise InputError("Only CHREST has a network. Give a Run or a participant of Chrest.")
    return participant


def excerpt_of(
    source: Run | Participant,
    *,
    depth: int | None = None,
    subtree: int | None = None,
    most: int | None = MOST_NODES,
) -> Excerpt:
    """Choose the stimuli's nodes from ``subtree`` down to ``depth``: the top ``most`` of them."""
    person = chrest_participant(source)
    network, modality = person.memory.network, person.modality
    if depth is not None:
        require_count("depth", depth, 0, MAX_TRIALS)
    top: Node = modality if subtree is None else subtree
    if top not in network.graph or network.modality(top) != modality:
        raise InputError(
            f"There is no {modality} node {subtree}. The terminal's tree shows the numbers."
        )
    levels = dict(network.walk(top))
    chosen = sorted(
        (n for n in levels if depth is None or levels[n] <= depth), key=levels.__getitem__
    )
    reasons = [f"outside the subtree of node {subtree}"] if subtree is not None else []
    if len(chosen) < len(levels):
        reasons.append(f"below depth {depth}")
    if most is not None and len(chosen) > most + 1:
        chosen = chosen[: most + 1]
        reasons.append(f"beyond the {most} nearest the top")
    labels = ["verbal"] if person.design.categories else []
    verbal = [node for root in labels for node, _ in network.walk(root)]
    shown = {*chosen, *verbal}
    children = {
        node: [child for child in network.children(node) if child in shown]
        for node in (*chosen, *verbal)
    }
    hidden_below = {
        node: sum(1 for c in network.children(node) if c not in shown for _ in network.walk(c))
        for node in children
    }
    hidden = len(network) - sum(isinstance(node, int) for node in shown)
    note = f"{hidden:,} of {len(network):,} nodes are hidden: those {' or '.join(reasons)}."
    return Excerpt(network, (top, *labels), children, hidden_below, note if hidden else "")
