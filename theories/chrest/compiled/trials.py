"""The compiled twins of CHREST's participants."""

from typing import Any, ClassVar

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.theories.arithmetic import in_proportion
from chrest_sim.theories.chrest.compiled import branching
from chrest_sim.theories.chrest.compiled.words import (
    ABSENT,
    DEPTH,
    FAMILIAR,
    IMAGE,
    IMAGE_SIZE,
    LINK,
    NEW,
    NO_LINK,
    PARENT,
    ROOT,
    CompiledMemory,
    blank_memory,
    is_familiar,
    is_known,
    number_beginnings,
)
from chrest_sim.theories.chrest.graph.network import items_of

# A node is grown again only if a newer one has hidden it, which is rare.
NODES_PER_ITEM = 8


class CompiledCategoriser(CompiledMemory):
    """A label is one item, so its verbal node is absent, new or familiar, and nothing else.

    A node's link is 1 more than the number of the category that it names.
    """

    responding_leaves_no_trace: ClassVar[bool] = True

    @staticmethod
    def cohort_loop(models: Any, plan: Any) -> Any:
        return branching.run_branches if branching.is_suited(models, plan) else None

    def state(self, design: Design) -> dict[str, Any]:
        # A trial grows at most one visual node.
        memory = blank_memory(
            [items_of(each, design) for each in design.stimuli], design.trials + 1
        )
        return memory | {"labels": np.zeros(len(design.categories), np.uint32)}

    def workspace(self, design: Design) -> dict[str, Any]:
        return {"left": np.zeros(len(design.attributes))}

    def start(self, person: Any, now: Moment) -> None:
        if now.uniform() < self.order_variability:
            items, left, is_even = person.items, person.left, True
            for place in range(len(left)):
                left[place] = self.weights[place]
                is_even &= left[place] == left[0]
            for place in range(len(left)):
                draw = now.uniform(1 + place)
                other = (
                    int(draw * (place + 1))
                    if is_even
                    else place + in_proportion(left[place:], draw)
                )
                left[place], left[other] = left[other], left[place]
                for word in range(len(items)):
                    items[word, place], items[word, other] = items[word, other], items[word, place]
            number_beginnings(items, person.beginnings, len(person.primitives))

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        nodes, node = person.nodes, person.reached[seen.number]
        response.time_ms = self.reaction_ms + self.sorting_ms * nodes[node, DEPTH]
        while node != ROOT and nodes[node, LINK] == NO_LINK:
            node = nodes[node, PARENT]
        if nodes[node, LINK] != NO_LINK:
            response.strengths[nodes[node, LINK] - 1] = 1

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        time_ms, word = now.time_ms, np.uint32(seen.number)
        if person.busy_until > time_ms:
            return
        node, label = person.reached[word], person.labels[np.uint32(answer)]
        sees, hears = (
            now.uniform(0) < self.learning_probability,
            now.uniform(1) < self.learning_probability,
        )
        if sees and not is_known(person, node, word):
            grown = person.count
            until = time_ms + self.learn_word(person, word)
            if until > time_ms:
                person.busy_until = until
                return
            node = np.uint32(person.count - 1) if person.count > grown else node
        if hears & (label != FAMILIAR):
            label = person.labels[answer] = label + 1
            until = time_ms + (self.discrimination_ms if label == NEW else self.familiarisation_ms)
            if until > time_ms:
                person.busy_until = until
                return
        person.nodes[node, LINK] = NO_LINK if label == ABSENT else answer + 1
        person.busy_until = (time_ms if sees | hears else person.busy_until) + self.link_ms


class CompiledPairLearner(CompiledMemory):
    """The words are the stimuli, and then the answers."""

    responding_leaves_no_trace: ClassVar[bool] = True

    def state(self, design: Design) -> dict[str, Any]:
        words = [*(items_of(each, design) for each in design.stimuli), *map(tuple, design.answers)]
        return blank_memory(words, NODES_PER_ITEM * sum(len(word) + 1 for word in words))

    def workspace(self, design: Design) -> dict[str, Any]:
        """``answer_in`` says which answer, if any, an image of some size and number is."""
        memory, first = CompiledPairLearner.state(self, design), len(design.stimuli)
        beginnings = memory["beginnings"]
        answer_in = np.full((len(beginnings), beginnings.shape[1] + len(memory["primitives"])), -1)
        for number, answer in enumerate(design.answers):
            for size in (len(answer), len(answer) + 1):
                answer_in[size, beginnings[size, first + number]] = number
        return {"answer_in": answer_in, "first_answer": first}

    def recalled(self, person: Any, cue: int) -> int:
        nodes, linked = person.nodes, person.nodes[cue, LINK]
        if linked == NO_LINK:
            return -1
        return int(person.answer_in[nodes[linked, IMAGE_SIZE], nodes[linked, IMAGE]])

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        cue = person.reached[seen.number]
        response.recalled = self.recalled(person, cue)
        response.time_ms = self.reaction_ms + self.sorting_ms * person.nodes[cue, DEPTH]

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        stimulus, associate = np.uint32(seen.number), np.uint32(person.first_answer + answer)
        draw, bar = now.uniform(), self.learning_probability
        while max(now.time_ms, person.busy_until) < now.time_ms + now.interval_ms and draw < bar:
            time_ms = max(now.time_ms, person.busy_until)
            bar *= self.learning_probability
            cue, target = person.reached[stimulus], person.reached[associate]
            word = stimulus if is_known(person, target, associate) else associate
            if is_known(person, target, associate) and is_familiar(person, cue, stimulus):
                if self.recalled(person, cue) == answer:
                    return
                if person.nodes[cue, LINK] == NO_LINK or is_known(person, cue, stimulus):
                    person.nodes[cue, LINK], person.busy_until = target, time_ms + self.link_ms
                    continue
            person.busy_until = time_ms + self.learn_word(person, word)
