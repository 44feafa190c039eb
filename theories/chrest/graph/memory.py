"""Memory in trials: each act of learning takes time, and none begins until the last has ended."""

import attrs

from chrest_sim.core.draws import Moment, in_seconds
from chrest_sim.theories.chrest.graph.learning import Act, act, mention
from chrest_sim.theories.chrest.graph.network import Modality, Network, Node, Pattern, matches
from chrest_sim.theories.chrest.graph.parameters import Parameters

SHORT_TERM_CAPACITY = {"visual": 4, "verbal": 2}


@attrs.define
class Memory:
    """Long- and short-term memories. One act of learning keeps them busy for its duration."""

    model: Parameters
    network: Network = attrs.field(factory=Network)
    short_term: dict[Modality, list[Node]] = attrs.Factory(lambda: {"visual": [], "verbal": []})
    busy_until: float = 0.0

    def sort(self, pattern: Pattern, modality: Modality) -> list[Node]:
        """Return a pattern's path, and put the node reached first in short-term memory."""
        path = self.network.path(pattern, modality)
        others = [node for node in self.short_term[modality] if node != path[-1]]
        held = [path[-1], *others][: SHORT_TERM_CAPACITY[modality]]
        self.short_term = self.short_term | {modality: held}
        return path

    def reach(self, pattern: Pattern, modality: Modality) -> Node:
        return self.sort(pattern, modality)[-1]

    def as_contents(self, tests: Pattern) -> Pattern:
        return tests

    def learn(self, pattern: Pattern, modality: Modality, time_ms: float, draw: float = 0) -> Act:
        """Do at most one act of learning, if the draw is below the learning probability."""
        node = self.reach(pattern, modality)
        if self.busy_until > time_ms:
            return Act(node, f"busy until {in_seconds(self.busy_until)}", changed=False)
        if draw >= self.model.learning_probability:
            return Act(node, "the learning probability said no", changed=False)
        self.busy_until = time_ms
        return act(self, node, pattern, modality)

    def learn_name(self, pattern: Pattern, label: Pattern, now: Moment) -> list[Act]:
        """Learn a visual pattern, then its verbal label, then link the two, as time allows."""
        seen = self.learn(pattern, "visual", now.time_ms, now.uniform(0))
        heard = self.learn(label, "verbal", now.time_ms, now.uniform(1))
        if self.busy_until > now.time_ms:
            return [seen, heard]
        verb = "relinked" if self.network.linked(seen.node) == heard.node else "linked"
        self.network.link(seen.node, heard.node)
        self.busy_until += self.model.link_ms
        words = f"{verb} {mention(self.network, seen.node)} to {mention(self.network, heard.node)}"
        return [seen, heard, Act(seen.node, words)]

    def worth(self, path: list[Node], option: str) -> float:
        """Return the weight of the last action link to an option along a path, or else 0."""
        action = self.network.path((option,), "verbal")[-1]
        links = map(self.network.actions, reversed(path))
        return next((own[action] for own in links if action in own), 0.0)

    def reinforce(self, pattern: Pattern, option: str, reward: float) -> Act:
        """Move the action link from the chunk that is recognised towards the reward, in no time."""
        network, path = self.network, self.sort(pattern, "visual")
        if (action := network.path((option,), "verbal")[-1]) == "verbal":
            action = network.grow("verbal", (option,), image=(option,))
        weight = self.worth(path, option)
        weight += self.model.reinforcement_rate * (reward - weight)
        network.link_action(path[-1], action, weight)
        words = f"the action link from {mention(network, path[-1])} to {option} is now {weight:.3g}"
        return Act(path[-1], words)

    def study_pair(self, stimulus: Pattern, response: Pattern, now: Moment) -> list[Act]:
        """Do one act after another while the pair is shown. The last may run on beyond that.

        The strategy is this project's.
        """
        acts: list[Act] = []
        # Being willing n times running has the chance p^n, so one draw serves for every act.
        draw, bar = now.uniform(), self.model.learning_probability
        while (time_ms := max(now.time_ms, self.busy_until)) < now.time_ms + now.interval_ms:
            if draw >= bar:
                return [*acts, Act("verbal", "the learning probability said no", changed=False)]
            acts.append(self._next_act(stimulus, response, time_ms))
            if not acts[-1].changed:
                break
            bar *= self.model.learning_probability
        return acts or [Act("verbal", f"busy until {in_seconds(time_ms)}", changed=False)]

    def _next_act(self, stimulus: Pattern, response: Pattern, time_ms: float) -> Act:
        network, target = self.network, self.reach(response, "verbal")
        if network.remembered(target) != response[:-1]:
            return self.learn(response, "verbal", time_ms)
        cue = self.reach(stimulus, "verbal")
        if cue == "verbal" or not matches(network.image(cue), stimulus):
            return self.learn(stimulus, "verbal", time_ms)
        linked = network.linked(cue)
        if network.remembered(linked) == response[:-1]:
            return Act(cue, "the pair is known", changed=False)
        if linked is not None and network.remembered(cue) != stimulus[:-1]:
            return self.learn(stimulus, "verbal", time_ms)
        network.link(cue, target)
        self.busy_until = time_ms + self.model.link_ms
        verb = "associated" if linked is None else "associated anew"
        return Act(cue, f"{verb} {mention(network, cue)} with {mention(network, target)}")
