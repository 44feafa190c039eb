"""Kills the default run at random moments, and holds it to the result of an unbroken one.

Usage: python benchmarks/kills.py [KILLS]

A run is killed and resumed again and again, and once it ends a new one begins. After each kill its
export must be the start of the unbroken run's, and at each end the exports must be equal.
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from chrest_sim import InputError, export

SIGNALS = [signal.SIGKILL] * 3 + [signal.SIGTERM, signal.SIGINT]


def run(archive, seconds=None, number=None):
    """Return whether the run ended by itself."""
    command = [sys.executable, "-m", "chrest_sim", "optimise", "--archive", archive]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        assert process.wait(seconds) == 0
    except subprocess.TimeoutExpired:
        process.send_signal(number)
        process.wait()
        return False
    return True


def exported(archive, **options):
    table = archive.with_suffix(".csv")
    table.unlink(missing_ok=True)
    export(archive, table, **options)
    return table.read_bytes()


def main(kills="30"):
    # Started in the background, this and all that it starts would ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rng, left, runs = random.Random(1), int(kills), 0
    with tempfile.TemporaryDirectory() as folder:
        whole, began = Path(folder, "whole.sqlite"), time.perf_counter()
        run(whole)
        longest = (time.perf_counter() - began) / 3
        models, results = exported(whole), exported(whole, results=True)
        while left:
            runs += 1
            archive, rows = Path(folder, f"{runs}.sqlite"), 0
            while not run(
                archive, rng.uniform(0, longest) if left else None, number := rng.choice(SIGNALS)
            ):
                left -= 1
                try:
                    so_far = exported(archive)
                except InputError:
                    # It was killed before it had made an archive.
                    assert not rows and not (archive.exists() and archive.stat().st_size)
                    continue
                before, rows = rows, so_far.count(b"\n")
                assert models.startswith(so_far) and rows >= before
                print(f"Run {runs}: {number.name} after {rows - 1:,} evaluations", flush=True)
            assert (exported(archive), exported(archive, results=True)) == (models, results)
    print(f"All {runs} runs, killed {kills} times between them, equal the unbroken one.")


if __name__ == "__main__":
    main(*sys.argv[1:])
