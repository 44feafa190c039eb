"""The default study. Run it again and it reads the result from its archive."""

from chrest_sim import optimise

results = optimise("five-four")
for task in results.tasks:
    fit = results.winner(task.name).fits[task.name]
    winner = "undecided" if task.level_with else task.winner
    print(f"{task.name:9} {winner:9} {fit.fitness:.5g} (standard error {fit.se:.2g})")
