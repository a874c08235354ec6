"""Copy a model into a folder of checkpoints/, with its weights in fp16 to halve their size."""

from dataclasses import replace
from pathlib import Path

import typer

from nmt_gru.folder import CARD, find_model, load_model, save_model


def main(model: str, folder: Path) -> None:
    """A card that FOLDER already has is kept: bring its figures up to date."""
    card = folder / CARD if (folder / CARD).exists() else find_model(model) / CARD
    loaded = load_model(model)
    halved = {name: weight.astype("float16") for name, weight in loaded.weights.items()}
    save_model(replace(loaded, weights=halved), folder, card.read_text(encoding="utf-8"))


if __name__ == "__main__":
    typer.run(main)
