"""`nmt-gru score`."""

from typing import Annotated

from typer import Option

from nmt_gru.cli import options

PAIRS_AT_ONCE = 2000


def score(
    data: Annotated[str, Option("--data", metavar="DATA", help=options.DATA_HELP)],
    model: options.Model = None,
    split: options.Split = "test",
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Print the natural log of p(target | source), one line for each pair."""
    from nmt_gru.cores import in_chunks
    from nmt_gru.corpus.sources import open_source

    translator = options.load_translator(model, device, threads)
    pairs = open_source(data, translator.src, translator.tgt, encoding).pairs(split)
    for chunk in in_chunks(pairs, PAIRS_AT_ONCE):
        for log_prob in translator.score(*zip(*chunk, strict=True)):
            print(f"{log_prob:.4f}")
