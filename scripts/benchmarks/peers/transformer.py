"""A Transformer of our size for CTranslate2, with random weights: the shape of Firefox's models.

It runs in the peers' environment:  python transformer.py TOKENIZER FOLDER
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
from ctranslate2.specs import TransformerSpec

WIDTH, FEED_FORWARD, LAYERS, HEADS = 256, 1536, (6, 2), 8


def main(tokenizer: str, folder: Path) -> None:
    pieces = sentencepiece.SentencePieceProcessor(tokenizer)
    vocabulary, rng = pieces.id_to_piece(list(range(len(pieces)))), np.random.default_rng(0)
    spec = TransformerSpec.from_config(LAYERS, HEADS)

    def linear(part: Any, outputs: int, inputs: int = WIDTH) -> None:
        part.weight = rng.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32)
        part.bias = np.zeros(outputs, np.float32)

    def norm(part: Any) -> None:
        part.gamma, part.beta = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)

    def attention(part: Any, *multiples: int) -> None:
        norm(part.layer_norm)
        for matrix, multiple in zip(part.linear, multiples, strict=True):
            linear(matrix, multiple * WIDTH)

    linear(spec.decoder.projection, len(vocabulary))
    table = spec.decoder.projection.weight
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = table
    for side in (spec.encoder, spec.decoder):
        norm(side.layer_norm)
        for layer in side.layer:
            attention(layer.self_attention, 3, 1)
            if side is spec.decoder:
                attention(layer.attention, 1, 2, 1)
            norm(layer.ffn.layer_norm)
            linear(layer.ffn.linear_0, FEED_FORWARD)
            linear(layer.ffn.linear_1, WIDTH, FEED_FORWARD)
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))
    shutil.copy(tokenizer, folder / "spiece.model")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
