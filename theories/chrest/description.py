"""CHREST's state in words, for people to read."""

from collections.abc import Iterable

import attrs

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.model.participant import Branch, State, StateTable, StateTree
from chrest_sim.theories.chrest.memory import Memory
from chrest_sim.theories.chrest.network import MODALITIES, Node, Tree
from chrest_sim.theories.chrest.patterns import Modality, as_chunk, as_text

LEGEND = "test → #node <image> ┄ name ⇒ associate"


@attrs.frozen
class LatestTrial:
    """The path along which the latest stimulus was sorted, and the nodes grown or changed since."""

    path: list[Node] = attrs.field(factory=list)
    grown: list[Node] = attrs.field(factory=list)
    changed: list[Node] = attrs.field(factory=list)


def short_name(node: Node) -> str:
    return f"{node} root" if node in MODALITIES else f"#{node}"


def name_of(network: Tree, name: Node) -> str:
    """What a naming link that ends at this node says."""
    return as_text(network.contents(name)) or "(verbal root)"


def label(network: Tree, node: Node) -> str:
    """A node in one line: the test that leads to it, its number, its image and its name."""
    text = short_name(node)
    if node not in MODALITIES:
        text = f"{as_text(network.test(node))} → {text} {as_chunk(network.image(node))}"
    if (associate := network.associate(node)) is not None:
        text += f" ⇒ {short_name(associate)} {as_chunk(network.image(associate))}"
    name = network.name(node)
    return text if name is None else f"{text} ┄ {name_of(network, name)}"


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


def tree_of(network: Tree, latest: LatestTrial, modalities: Iterable[Modality]) -> StateTree:
    branches = [
        Branch(depth, label(network, node), node in latest.path, node in latest.grown)
        for modality in modalities
        for node, depth in network.walk(modality)
    ]
    return StateTree(f"Long-term memory, nodes: {len(network):,} ({LEGEND})", branches)


def describe(memory: Memory, latest: LatestTrial) -> State:
    return working_state(memory, latest), tree_of(memory.network, latest, MODALITIES)
