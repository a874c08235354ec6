"""Copy a model into a folder of checkpoints/, with its weights in fp16 to halve their size."""

from pathlib import Path

import typer

from nmt_gru.model.folder import CARD, find_model, load_model, save_model


def main(model: str, folder: Path) -> None:
    """A card that FOLDER already has is kept: bring its figures up to date."""
    card = folder / CARD if (folder / CARD).exists() else find_model(model) / CARD
    save_model(load_model(model), folder, card.read_text(encoding="utf-8"), half=True)


if __name__ == "__main__":
    typer.run(main)
