"""Draw a CHREST participant's network, replay its learning, and save them halfway."""

from chrest_sim import Chrest, Run, five_four, load_run, save_network, save_replay, save_run

model = Chrest(learning_probability=0.5)
save_replay(Run(model, five_four()), "learning.html")

run = Run(model, five_four()).advance(60)
save_network(run, "halfway.svg")
save_run(run, "halfway.json")

loaded = load_run("halfway.json")
print(f"The saved participant carries on from trial {loaded.progress.trials}.")
save_network(loaded.advance(), "final.pdf")
