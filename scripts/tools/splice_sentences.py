"""New sentences from old: the start of one and the end of another, joined at two shared words.

"A man in a blue shirt sings." and "A girl in a red coat runs." give "A man in a red coat runs."
"""

import random
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import typer

from nmt_gru.text.lines import read_lines

TRIES = 20  # for each sentence that is asked for; a small text runs out of new ones


def main(file: Path, count: int, seed: int = 1) -> None:
    sentences = [line.split() for line in read_lines(file)]
    places = defaultdict(list)
    for words in sentences:
        for at, joint in enumerate(pairwise(words)):
            places[joint].append((words, at))
    starts = [(place, shared) for shared in places.values() if len(shared) > 1 for place in shared]
    rng, seen = random.Random(seed), {" ".join(words) for words in sentences}
    wanted = len(seen) + count
    for _ in range(TRIES * count if starts else 0):
        (first, end), shared = rng.choice(starts)
        second, start = rng.choice(shared)
        spliced = " ".join(first[:end] + second[start:])
        if spliced not in seen:
            seen.add(spliced)
            print(spliced)
            if len(seen) == wanted:
                break


if __name__ == "__main__":
    typer.run(main)
