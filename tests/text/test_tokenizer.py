import random

import pytest

from nmt_gru import NmtGruError
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.text.tokenizer import BYTES, train_tokenizer
from nmt_gru.translation.spelling import IN_TEXT, START, spelling_rules


def random_texts(count):
    rng = random.Random(0)
    tops = [0x80, 0x800, 0x3100, 0x10000, 0x110000]
    for _ in range(count):
        yield "".join(chr(rng.randrange(rng.choice(tops))) for _ in range(rng.randint(1, 12)))


@pytest.mark.parametrize(
    "text",
    ["10⁶ m², 1½ l", "好，走吧！", "🍰", "a </s> <s> <unk> <span0> <0x0A>", "▁a ▁ b▁", "👩‍🔬"],
)
def test_text_survives(tokenizer, text):
    (tokens,) = tokenizer.encode([normalize(text)])
    assert tokenizer.decode(tokens) == text
    assert min(tokens) >= BYTES.start


def test_random_text_survives_and_search_may_spell_it(tokenizer):
    texts = [text for text in map(normalize, random_texts(2000)) if text and "\ufffd" not in text]
    spelling = spelling_rules(tokenizer)
    for text, tokens in zip(texts, tokenizer.encode(texts), strict=True):
        assert tokenizer.decode(tokens) == text
        rule = START
        for token in tokens:
            assert spelling.masks[rule, token] == 0, ascii(text)
            rule = spelling.after[rule, token]
        assert rule == IN_TEXT  # where it may end


def test_normalising_twice_changes_nothing_and_leaves_one_line():
    for text in map(normalize, random_texts(3000)):
        assert normalize(text) == text and len(text.splitlines()) <= 1


def test_typography_does_not_reach_the_model():
    assert normalize_source("\ufeff“I\u00a0don’t  e\u0301lude”\r") == '"I don\'t élude"'


def test_training_is_repeatable():
    texts = list(map(normalize, random_texts(100)))
    assert train_tokenizer(texts, 1500).model == train_tokenizer(texts, 1500).model


def test_a_large_alphabet_gets_room_or_a_clear_error():
    texts = ["".join(chr(0x4E00 + (7 * i + j) % 900) for j in range(20)) for i in range(400)]
    with pytest.raises(NmtGruError, match="at least 1185"):
        train_tokenizer(texts, 500)
    assert len(train_tokenizer(texts, 500, may_grow=True)) > 1169


def test_a_colour_code_leaves_nothing_in_normalised_text():
    assert normalize("\x1b[1;32mThe door\x1b[0m.") == "The door."
