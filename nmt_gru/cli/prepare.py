"""`nmt-gru prepare`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from nmt_gru.cli import options
from nmt_gru.errors import NmtGruError


def prepare(
    data: options.Data,
    src: options.Src,
    tgt: options.Tgt,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the prepared corpus.")],
    valid: options.Valid = None,
    weight: Annotated[
        list[float] | None,
        Option(metavar="W", help="How often an epoch shows a source's pairs. One for each --data."),
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep N pairs, from across the whole corpus.")
    ] = None,
    vocab_size: Annotated[
        int | None, Option(metavar="N", help="Pieces to learn. [default: by the corpus's size]")
    ] = None,
    tokenizer: Annotated[
        str | None, Option(metavar="MODEL", help="Use this model's vocabulary, for --init-from.")
    ] = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Clean and tokenise a corpus once, for any number of runs."""
    os.environ.setdefault("USE_TORCH", "0")  # or `datasets` would import it, at 250 MB

    from nmt_gru.config import Config
    from nmt_gru.corpus.prepare import Preparation, Text
    from nmt_gru.corpus.store import check_overwritable
    from nmt_gru.files import locked

    if vocab_size is not None and tokenizer:
        raise NmtGruError("Give either --vocab-size or --tokenizer, not both.")
    config = Config().changed({"data.vocab_size": vocab_size})
    text = Text(data, src, tgt, valid or (), weight or (), sample, encoding)
    vocabulary = None
    if tokenizer:
        from nmt_gru.folder import load_model

        vocabulary = load_model(tokenizer).tokenizer
    preparation = Preparation(text, config.data, out, config.train.seed)
    check_overwritable(out)  # before the lock leaves its file there
    with locked(out):
        preparation.run(vocabulary)
