"""Memory in trials: each act of learning takes time, and none begins until the last has ended."""

import attrs

from chrest_sim.core.draws import Moment, in_seconds
from chrest_sim.theories.chrest.graph.learning import Act, act, mention
from chrest_sim.theories.chrest.graph.network import (
    MODALITIES,
    Modality,
    Network,
    Node,
    Pattern,
    matches,
)

SHORT_TERM_CAPACITY = {"visual": 4, "verbal": 2}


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

    def reach(self, pattern: Pattern, modality: Modality) -> Node:
        return self.sort(pattern, modality)[-1]

    def as_contents(self, tests: Pattern) -> Pattern:
        return tests

    def learn(
        self, pattern: Pattern, modality: Modality, time_ms: float, *, willing: bool = True
    ) -> Act:
        """Do at most one act of learning. ``willing`` is what the learning probability said."""
        node = self.reach(pattern, modality)
        if self.busy_until > time_ms:
            return Act(node, f"busy until {in_seconds(self.busy_until)}", changed=False)
        if not willing:
            return Act(node, "the learning probability said no", changed=False)
        self.busy_until = time_ms
        return act(self, node, pattern, modality)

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
        words = f"{verb} {mention(self.network, seen.node)} to {mention(self.network, heard.node)}"
        return [seen, heard, Act(seen.node, words)]

    def associate(self, cue: Node, target: Node, time_ms: float) -> Act:
        verb = "associated" if self.network.associate(cue) is None else "associated anew"
        self.network.link("association", cue, target)
        self.busy_until = time_ms + self.link_ms
        return Act(cue, f"{verb} {mention(self.network, cue)} with {mention(self.network, target)}")

    def remembered(self, node: Node | None) -> Pattern:
        """Return a node's image without the end marker."""
        return () if node is None else self.network.items(node)


def study_pair(
    memory: Memory, stimulus: Pattern, response: Pattern, now: Moment, chance: float
) -> list[Act]:
    """Do one act after another while the pair is shown. The last may run on beyond that.

    The strategy is this project's.
    """
    acts: list[Act] = []
    # Being willing n times running has the chance p^n, so one draw serves for every act.
    draw, bar = now.draws.uniform(), chance
    while (time_ms := max(now.time_ms, memory.busy_until)) < now.time_ms + now.interval_ms:
        if draw >= bar:
            return [*acts, Act("verbal", "the learning probability said no", changed=False)]
        acts.append(_next_act(memory, stimulus, response, time_ms))
        if not acts[-1].changed:
            break
        bar *= chance
    return acts or [Act("verbal", f"busy until {in_seconds(time_ms)}", changed=False)]


def _next_act(memory: Memory, stimulus: Pattern, response: Pattern, time_ms: float) -> Act:
    target = memory.reach(response, "verbal")
    if memory.remembered(target) != response[:-1]:
        return memory.learn(response, "verbal", time_ms)
    cue = memory.reach(stimulus, "verbal")
    if cue == "verbal" or not matches(memory.network.image(cue), stimulus):
        return memory.learn(stimulus, "verbal", time_ms)
    linked = memory.network.associate(cue)
    if memory.remembered(linked) == response[:-1]:
        return Act(cue, "the pair is known", changed=False)
    if linked is not None and memory.remembered(cue) != stimulus[:-1]:
        return memory.learn(stimulus, "verbal", time_ms)
    return memory.associate(cue, target, time_ms)
