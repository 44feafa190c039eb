"""How CHREST takes part in verbal learning. The strategy is this project's."""

from chrest_sim.core.draws import Moment, in_seconds
from chrest_sim.theories.chrest.memory import Act, Memory
from chrest_sim.theories.chrest.network import Node
from chrest_sim.theories.chrest.patterns import Pattern, matches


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
