"""Measures what CHREST learns from a stream like that of Saffran, Aslin & Newport (1996).

Usage: python benchmarks/segmentation.py.
"""

import random
import time
from itertools import permutations

import numpy as np

from chrest_sim import learn

WORDS = [word.split() for word in ("tu pi ro", "go la bu", "bi da ku", "pa do ti")]
PART_WORDS = [(a + b)[start : start + 3] for a, b in permutations(WORDS, 2) for start in (1, 2)]
STREAMS = 1_000


def words_in_a_row(length, luck):
    """It begins anywhere in a word, so that its start gives no boundary away."""
    stream, word, start = [], None, luck.randrange(3)
    while len(stream) < start + length:
        word = luck.choice([each for each in WORDS if each != word])
        stream += word
    return stream[start : start + length]


def random_syllables(length, luck):
    return luck.choices([syllable for word in WORDS for syllable in word], k=length)


def known(stream, gap):
    """Return the percentages of words and part-words that are one chunk, and the mean chunk."""
    network = learn([text := gap.join(stream)])
    words, parts = (
        100 * np.mean([len(network.split(gap.join(each))) == 1 for each in probes])
        for probes in (WORDS, PART_WORDS)
    )
    return words, parts, words - parts, len(stream) / len(network.split(text))


if __name__ == "__main__":
    print("One chunk, %: words, part-words, their difference; syllables in a chunk of the stream")
    for items, gap in (("syllables", " "), ("letters", "")):
        for make in (words_in_a_row, random_syllables):
            for length in (540, 5_400):
                found = [known(make(length, random.Random(n)), gap) for n in range(STREAMS)]
                errors = np.std(found, axis=0, ddof=1) / STREAMS**0.5
                pairs = zip(np.mean(found, axis=0), errors, strict=True)
                print(items, make.__name__, length, *(f"| {m:.1f} ± {e:.1f}" for m, e in pairs))
    for length in (250_000, 1_000_000, 4_000_000):
        text, began = " ".join(words_in_a_row(length, random.Random(0))), time.process_time()
        network, learnt = learn([text]), time.process_time()
        network.split(text)
        split = time.process_time() - learnt
        print(f"{length:,} syllables: learnt in {learnt - began:.1f} s, split in {split:.1f} s")
