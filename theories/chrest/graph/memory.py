"""Memory in trials: each act of learning takes time, and none begins until the last has ended."""

import attrs

from chrest_sim.core.draws import Moment, in_seconds
from chrest_sim.theories.chrest.graph.network import (
    END,
    MODALITIES,
    Modality,
    Network,
    Node,
    Pattern,
    as_text,
    matches,
)

SHORT_TERM_CAPACITY = {"visual": 4, "verbal": 2}


@attrs.frozen
class Act:
    """The node in which an attempt to learn ended, and in words what it changed or why not."""

    node: Node
    words: str
    changed: bool = True


@attrs.define(kw_only=True)
class Memory:
    """Long- and short-term memories. One act of learning keeps them busy for its duration."""

    discrimination_ms: float
    familiarisation_ms: float
    link_ms: float
    network: Network = attrs.field(factory=Network)
    short_term: dict[Modality, list[Node]] = attrs.field(
        factory=lambda: {modality: [] for modality in MODALITIES}
    )
    busy_until: float = 0.0

    def sort(self, pattern: Pattern, modality: Modality) -> list[Node]:
        """Return a pattern's path, and put the node reached first in short-term memory."""
        path = self.network.path(pattern, modality)
        others = [node for node in self.short_term[modality] if node != path[-1]]
        self.short_term[modality] = [path[-1], *others][: SHORT_TERM_CAPACITY[modality]]
        return path

    def learn(
        self, pattern: Pattern, modality: Modality, time_ms: float, *, willing: bool = True
    ) -> Act:
        """Do at most one act of learning. ``willing`` is what the learning probability said."""
        node = self.sort(pattern, modality)[-1]
        if self.busy_until > time_ms:
            return Act(node, f"busy until {in_seconds(self.busy_until)}", changed=False)
        if not willing:
            return Act(node, "the learning probability said no", changed=False)
        self.busy_until = time_ms
        if node == modality or not matches(self.network.image(node), pattern):
            return self._discriminate(node, pattern, modality)
        return self._familiarise(node, pattern, modality)

    def learn_name(
        self,
        pattern: Pattern,
        label: Pattern,
        time_ms: float,
        *,
        willing: tuple[bool, bool] = (True, True),
    ) -> list[Act]:
        """Learn a visual pattern, then its verbal label, then link the two, as time allows."""
        seen = self.learn(pattern, "visual", time_ms, willing=willing[0])
        heard = self.learn(label, "verbal", time_ms, willing=willing[1])
        if self.busy_until > time_ms:
            return [seen, heard]
        verb = "relinked" if self.network.name(seen.node) == heard.node else "linked"
        self.network.link("name", seen.node, heard.node)
        self.busy_until += self.link_ms
        words = f"{verb} {self._mention(seen.node)} to {self._mention(heard.node)}"
        return [seen, heard, Act(seen.node, words)]

    def associate(self, cue: Node, target: Node, time_ms: float) -> Act:
        verb = "associated" if self.network.associate(cue) is None else "associated anew"
        self.network.link("association", cue, target)
        self.busy_until = time_ms + self.link_ms
        return Act(cue, f"{verb} {self._mention(cue)} with {self._mention(target)}")

    def _discriminate(self, node: Node, pattern: Pattern, modality: Modality) -> Act:
        rest = pattern[len(self.network.contents(node)) :]
        chunk = self.sort(rest, modality)[-1]
        if chunk != modality:
            test = self.network.contents(chunk)
            child = self.network.grow(node, test, image=self.network.contents(node) + test)
            self.busy_until += self.discrimination_ms
            return Act(
                child, f"grew node {child} below {self._mention(node)}, testing {as_text(test)}"
            )
        if rest == (END,):
            return Act(self.network.grow(modality, rest, image=rest), "learnt the end marker")
        return self._learn_primitive(rest[0], modality)

    def _familiarise(self, node: Node, pattern: Pattern, modality: Modality) -> Act:
        beyond = pattern[len(self.network.image(node)) :]
        if not beyond or beyond[0] == END:
            return Act(node, "it is known in full", changed=False)
        item = beyond[0]
        if self.sort((item,), modality)[-1] == modality:
            return self._learn_primitive(item, modality)
        self.network.extend_image(node, item)
        self.busy_until += self.familiarisation_ms
        return Act(node, f"added {item} to the image of {self._mention(node)}")

    def _learn_primitive(self, item: str, modality: Modality) -> Act:
        self.busy_until += self.discrimination_ms
        node = self.network.grow(modality, (item,), image=())
        return Act(node, f"learnt {item} as a {modality} primitive, node {node}")

    def _mention(self, node: Node) -> str:
        if node in MODALITIES:
            return f"the {node} root"
        return f"node {node} ({as_text(self.network.contents(node))})"


def remembered(memory: Memory, node: Node | None) -> tuple[str, ...]:
    """Return a node's image without the end marker."""
    return () if node is None else memory.network.items(node)


def study_pair(
    memory: Memory, stimulus: Pattern, response: Pattern, now: Moment, chance: float
) -> list[Act]:
    """Do one act after another while the pair is shown. The last may run on beyond that."""
    acts: list[Act] = []
    # Being willing n times running has the chance p^n, so one draw serves for every act.
    draw, bar = now.draws.uniform(), chance
    while (time_ms := max(now.time_ms, memory.busy_until)) < now.time_ms + now.interval_ms:
        if draw >= bar:
            return [*acts, Act("verbal", "the learning probability said no", changed=False)]
        acts.append(_act(memory, stimulus, response, time_ms))
        if not acts[-1].changed:
            break
        bar *= chance
    return acts or [Act("verbal", f"busy until {in_seconds(time_ms)}", changed=False)]


def _act(memory: Memory, stimulus: Pattern, response: Pattern, time_ms: float) -> Act:
    target = memory.sort(response, "verbal")[-1]
    if remembered(memory, target) != response[:-1]:
        return memory.learn(response, "verbal", time_ms)
    cue = memory.sort(stimulus, "verbal")[-1]
    if cue == "verbal" or not matches(memory.network.image(cue), stimulus):
        return memory.learn(stimulus, "verbal", time_ms)
    linked = memory.network.associate(cue)
    if remembered(memory, linked) == response[:-1]:
        return Act(cue, "the pair is known", changed=False)
    if linked is not None and remembered(memory, cue) != stimulus[:-1]:
        return memory.learn(stimulus, "verbal", time_ms)
    return memory.associate(cue, target, time_ms)
