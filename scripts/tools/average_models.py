"""Average the weights of two stages of one model (Wortsman et al. 2022).

Where the stages read different text, the mean often translates better than either.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from nmt_gru.folder import CARD, find_model, load_model, save_model


def main(
    earlier: str,
    later: str,
    out: Path,
    share: Annotated[float, typer.Option(min=0, max=1, help="How much LATER counts.")] = 0.5,
) -> None:
    first, second = load_model(earlier), load_model(later)
    if (first.config, first.tokenizer.checksum) != (second.config, second.tokenizer.checksum):
        raise typer.BadParameter("The models differ in shape or vocabulary.")
    mean = {
        name: (1 - share) * first.weights[name].astype(np.float32)
        + share * weight.astype(np.float32)
        for name, weight in second.weights.items()
    }
    card = (find_model(later) / CARD).read_text(encoding="utf-8")
    save_model(replace(second, weights=mean), out, card)


if __name__ == "__main__":
    typer.run(main)
