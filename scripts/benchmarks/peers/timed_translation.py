"""Time one translator on a file, model loaded. It runs in that translator's own environment.

python timed_translation.py nmt-gru|exact|t5|transformer MODEL FILE BEAM THREADS [one-by-one]
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

Translate = Callable[[list[str]], list[str]]


def nmt_gru(model: str, beam: int, threads: int, exact: bool) -> Translate:
    from nmt_gru import Translator

    translator = Translator.load(model, exact=exact, device="cpu", threads=threads)
    return lambda lines: translator.translate(lines, beam=beam)


def ctranslate2(system: str, model: str, beam: int, threads: int) -> Translate:
    import sentencepiece
    from ctranslate2 import Translator

    pieces = sentencepiece.SentencePieceProcessor(f"{model}/spiece.model")
    translator = Translator(model, compute_type="int8", inter_threads=threads, intra_threads=1)

    def t5(lines: list[str]) -> list[str]:
        prompts = [f"translate English to French: {line}" for line in lines]
        results = translator.translate_batch(
            [[*tokens, "</s>"] for tokens in pieces.encode(prompts, out_type=str)],
            batch_type="tokens",
            max_batch_size=2048 if beam == 1 else 512,
            beam_size=beam,
            max_decoding_length=256,
        )
        return [pieces.decode(result.hypotheses[0]) for result in results]

    def transformer(lines: list[str]) -> list[str]:
        """Random weights never end a sentence, so each batch is given a likely length."""
        sources = sorted((pieces.encode(" " + line, out_type=str) for line in lines), key=len)
        size, texts = 32 if beam == 1 else 16, []
        for batch in (sources[at : at + size] for at in range(0, len(sources), size)):
            length = max(1, round(1.1 * sum(map(len, batch)) / len(batch)))
            results = translator.translate_batch(
                batch, beam_size=beam, min_decoding_length=length, max_decoding_length=length
            )
            texts += [pieces.decode(result.hypotheses[0]) for result in results]
        return texts

    return t5 if system == "t5" else transformer


def main(system: str, model: str, path: str, beam: int, threads: int, one_by_one: bool) -> None:
    if system in ("t5", "transformer"):
        translate = ctranslate2(system, model, beam, threads)
    else:
        translate = nmt_gru(model, beam, threads, exact=system == "exact")
    lines = Path(path).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    translate(["It costs $5, and this warms it up."])
    start = time.perf_counter()
    output = [translate([line])[0] for line in lines] if one_by_one else translate(lines)
    print(json.dumps({"seconds": time.perf_counter() - start, "out": output}))


if __name__ == "__main__":
    system, model, path, beam, threads, *more = sys.argv[1:]
    main(system, model, path, int(beam), int(threads), bool(more))
