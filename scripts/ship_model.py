"""Copy a model into a folder of checkpoints/, with its weights in fp16 to halve their size."""

import shutil
from pathlib import Path

import safetensors.torch
import typer

from nmt_gru.files import write_file
from nmt_gru.model.folder import CARD, CONFIG, WEIGHTS, find_model
from nmt_gru.text.lexicon import LEXICON
from nmt_gru.text.tokenizer import TOKENIZER


def main(model: str, folder: Path) -> None:
    """A card that FOLDER already has is kept: bring its figures up to date."""
    source = find_model(model)
    weights = safetensors.torch.load_file(source / WEIGHTS)
    folder.mkdir(parents=True, exist_ok=True)
    write_file(folder / WEIGHTS, safetensors.torch.save({n: w.half() for n, w in weights.items()}))
    for name in (TOKENIZER, LEXICON, CONFIG):
        shutil.copy(source / name, folder)
    if not (folder / CARD).exists():
        shutil.copy(source / CARD, folder)


if __name__ == "__main__":
    typer.run(main)
