"""Time one translator on a file, model loaded. It runs in that translator's own environment.

python timed_translation.py nmt-gru|exact|ctranslate2 MODEL FILE BEAM THREADS
"""

import json
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

Translate = Callable[[list[str]], list[str]]
TWENTY_WORDS = (
    "The members of the committee said that they would vote on the new report before the end of "
    "the year."
)


def nmt_gru(model: str, beam: int, threads: int, exact: bool) -> Translate:
    from nmt_gru.cli.options import load_translator

    translator = load_translator(model, "cpu", threads, exact)
    return lambda lines: translator.translate(lines, beam=beam)


def t5(model: str, beam: int, threads: int, workers: int) -> Translate:
    import ctranslate2
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(f"{model}/spiece.model")
    translator = ctranslate2.Translator(
        model, compute_type="int8", inter_threads=workers, intra_threads=threads // workers
    )

    def translate(lines: list[str]) -> list[str]:
        prompts = [f"translate English to French: {line}" for line in lines]
        results = translator.translate_batch(
            [[*tokens, "</s>"] for tokens in pieces.encode(prompts, out_type=str)],
            batch_type="tokens",
            max_batch_size=2048 if beam == 1 else 512,
            beam_size=beam,
            max_decoding_length=256,
        )
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate


def main(system: str, model: str, path: str, beam: int, threads: int) -> None:
    def load(workers: int) -> Translate:
        if system == "ctranslate2":
            return t5(model, beam, threads, workers)
        return nmt_gru(model, beam, threads, exact=system == "exact")

    # All cores work on one sentence, and then each takes its own part of the file.
    times = timeit.repeat(partial(load(1), [TWENTY_WORDS]), number=1, repeat=7)
    latency, many = statistics.median(times), load(threads)
    lines = Path(path).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    start = time.perf_counter()
    output = many(lines)
    print(json.dumps({"seconds": time.perf_counter() - start, "latency": latency, "out": output}))


if __name__ == "__main__":
    system, model, path, beam, threads = sys.argv[1:]
    main(system, model, path, int(beam), int(threads))
