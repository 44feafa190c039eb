"""Follow one CHREST participant through two blocks, and then take their network."""

from itertools import islice

from chrest_sim import Chrest, Run, five_four

run = Run(Chrest(), five_four())
for trial in islice(run, 18):
    print(f"{trial.start_ms / 1000:3.0f} s  {trial.stimulus.name}  {trial.given}  {trial.learnt}")

print(run.participant.graph)
