import random

import numpy as np
import pytest

from nmt_gru.corpus import encode
from nmt_gru.text.normalize import normalize


@pytest.mark.parametrize("memory", [0, encode.MEMORY])
def test_looking_words_up_gives_sentencepieces_own_tokens(tokenizer, monkeypatch, memory):
    monkeypatch.setattr(encode, "MEMORY", memory)
    rng, encoder = random.Random(0), encode.CorpusEncoder(tokenizer)
    parts = ["red", "door", "été", "▁", "🍰", "好", "</s>", ".", "'", " ", " ", " "]
    for _ in range(20):
        texts = [normalize("".join(rng.choices(parts, k=rng.randint(0, 9)))) for _ in range(30)]
        found = [np.frombuffer(tokens, "<u2").tolist() for tokens in encoder.encode(texts)]
        assert found == tokenizer.encode(texts)
