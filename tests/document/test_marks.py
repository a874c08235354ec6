import random
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from nmt_gru.text.words import word_bounds


def links_from(sources, width):
    """Each target word comes from one source word."""
    return np.eye(width)[sources]


@pytest.mark.parametrize(
    ("text", "french", "sources", "expected"),
    [
        (
            "I see the <em>green</em> <b>door</b>.",
            "Je vois la porte verte.",
            [0, 1, 2, 4, 3, 5],
            "Je vois la <b>porte</b> <em>verte</em>.",
        ),
        ("I see **the garden**!", "Je vois l'enclos !", [0, 1, 2, 3, 4], "Je vois **l'enclos** !"),
        ("the [garden](a.html)", "l'enclos", [0, 1], "l'[enclos](a.html)"),
        ("the green door[3] is", "la porte verte est", [0, 2, 1, 3], "la porte verte[3] est"),
        (
            "<i>the <b>green</b> door</i>",
            "la porte verte",
            [0, 2, 1],
            "<i>la porte <b>verte</b></i>",
        ),
    ],
)
def test_marks_land_on_the_aligned_words(sentences, text, french, sources, expected):
    (sentence,) = sentences(text)
    assert sentence.restore(french, links_from(sources, max(sources) + 1)) == expected


def tagged(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 3)):
        tag = rng.choice("abi")
        nested = depth < 3 and rng.random() < 0.5
        parts.append(f"<{tag}>{tagged(rng, depth + 1)}</{tag}>" if nested else "door")
        parts += ["<br/>"] * (rng.random() < 0.2)
    return " ".join(parts)


@pytest.mark.parametrize("aligned", [False, True])
def test_any_alignment_keeps_every_word_and_nests_every_mark(sentences, aligned):
    rng, draw = random.Random(0), np.random.default_rng(0)
    for _ in range(300):
        (sentence,) = sentences(text := tagged(rng))
        words = [f"mot{n}" for n in range(rng.randint(1, 8))]
        links = draw.dirichlet([0.2] * len(word_bounds(sentence.text)), len(words))
        found = sentence.restore(" ".join(words), links if aligned else None)
        assert "".join(ElementTree.fromstring(f"<p>{found}</p>").itertext()).split() == words
        assert sorted(re.findall("<.*?>", found)) == sorted(re.findall("<.*?>", text))


def test_thousands_of_nested_marks(echo):
    text = "the " + "<b>" * 3000 + "door" + "</b>" * 3000
    assert echo(text) == text
