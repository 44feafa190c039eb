"""A short search of the default study. Run it again and it reads the result from its archive."""

from chrest_sim import optimise

results = optimise(
    "five-four",
    archive="short.sqlite",
    tasks=["sse-avg", "sse-time"],
    population=20,
    generations=40,
)
for task in results.tasks:
    winner = results.winner(task.name)
    fit = winner.fits[task.name]
    print(f"{task.name:9} {winner.theory:9} {fit.fitness:.5g} (standard error {fit.se:.2g})")
