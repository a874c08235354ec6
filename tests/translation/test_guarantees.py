"""What holds for any model. These are untrained, and some are pushed towards a fault."""

import random
import re
from itertools import product

import pytest

from nmt_gru.document.facts import without_stray_brackets
from nmt_gru.text.placeholders import MASK
from nmt_gru.text.tokenizer import BYTES, EOS, PLACEHOLDERS
from tests.support import WORDS

SPANS = ["https://example.org/p{}x", "u{}x@example.org", "`c{}  x`", "{{f{}x}}", "QZ-{}X", "77{}77"]
HABITS = {
    "none": {},
    "ends at once": {EOS: 50},
    "never ends": {EOS: -50},
    "shuns placeholders": dict.fromkeys(PLACEHOLDERS, -50),
    "loves placeholders": dict.fromkeys(PLACEHOLDERS, 50),
    "spells masks": {BYTES[byte]: 50 for byte in "\ufdd0".encode()},
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("beam", [1, 3])
def test_each_span_and_term_comes_out_once(preferring, habit, beam):
    rng, lines, expected = random.Random(beam), [], []
    terms = {f"term {word}": f"<{word}!>" for word in WORDS}
    for count in (1, 2, 5, 30):
        spans = [rng.choice(SPANS).format(100 + n) for n in range(count)]
        tags, term = [f"<t{n}>" for n in range(count)], rng.choice(list(terms))
        items = rng.sample([*spans, term], count + 1)
        words = (
            f"{i} {rng.choice(list(WORDS))} {t} red"
            for i, t in zip(items, [*tags, ""], strict=True)
        )
        lines.append(" ".join(words))
        expected.append(([*spans, terms[term]], tags))
    translator = preferring(HABITS[habit], seed=beam).with_glossary(terms)
    for found, (spans, tags) in zip(
        translator.n_best(lines, beam, beam=beam), expected, strict=True
    ):
        for translation in found:
            assert [translation.text.count(span) for span in spans] == [1] * len(spans)
            assert re.findall(r"<t\d+>", translation.text) == tags
            assert not MASK.search(translation.text)


def test_random_unicode_keeps_its_lines(preferring):
    rng = random.Random(0)
    bits = [
        *" \t\r\x0c\u2028\ufdd0\ud800|<>{}%`*[].,'“@#\\/-",
        "red",
        "RED",
        "<b>",
        "http://",
        "1,234",
    ]

    def piece():
        return rng.choice(bits) if rng.random() < 0.8 else chr(rng.randrange(11, 0x1FAFF))

    lines = ["".join(piece() for _ in range(rng.randrange(12))) for _ in range(300)]
    translator = preferring({EOS: 5}).with_glossary({"red": "x", "*": "y"})
    found = translator.translate(lines, beam=1)
    assert translator.translate("\n".join(lines), beam=1).split("\n") == found
    for line, translation in zip(lines, found, strict=True):
        assert translation.strip() or not any(map(str.isalnum, line))


@pytest.mark.parametrize("text", ["red red red red", "window", "red: door: train:"])
def test_a_model_that_would_loop_does_not(preferring, tokenizer, text):
    (door,) = tokenizer.encode(["door"])[0]
    found = preferring({door: 50, EOS: 20}).translate(text, split=False)
    assert "door" in found and "door " * 5 not in found


def test_a_paragraph_is_its_sentences(preferring):
    translator, sentences = preferring({EOS: 3}), ["One two door.", "Red train?", "Green summer."]
    assert translator.translate(" ".join(sentences)) == " ".join(translator.translate(sentences))
    (found,) = translator.n_best(" ".join(sentences), 4)
    assert len({translation.text for translation in found}) == 4
    assert [t.score for t in found] == sorted((t.score for t in found), reverse=True)


FACTS = {
    "It costs €15, or €8 for 2.": ["15 €", "8 €", "2"],
    "It cost $2.5bn.": ["2,5 milliards $"],
    "Take .25 mg or 250 mcg at -120 degrees.": ["0,25 mg", "250 mcg", "-120 degrés"],
    "We walked 12 miles and 1 foot for 450 rupees.": ["12 miles", "1 pied", "450 roupies"],
    "There are seventy-three or thirteen hundred.": ["73", "1300"],
}


@pytest.mark.parametrize("habit", ["none", "ends at once", "never ends"])
@pytest.mark.parametrize("beam", [1, 3])
def test_each_quantity_comes_out_of_any_model(preferring, habit, beam):
    found = preferring(HABITS[habit]).n_best(FACTS, beam, beam=beam)
    for translations, quantities in zip(found, FACTS.values(), strict=True):
        assert translations
        for translation, quantity in product(translations, quantities):
            assert quantity in translation.text


@pytest.mark.parametrize(
    ("source", "written", "expected"),
    [("a b.", "x (y.", "x y."), ("a b.", "x (y).", "x (y)."), ('"a b.', "« x y.", "« x y.")],
)
def test_a_bracket_that_the_model_leaves_unpaired_is_dropped(source, written, expected):
    assert without_stray_brackets(source, written) == expected


def test_brackets_stay_paired_and_lists_keep_their_items(preferring):
    translator = preferring({EOS: 50})
    found = translator.translate('The door (it is red) is "green" [or one].')
    assert [found.count(mark) for mark in "()[]«»"] == [1] * 6
    assert all(found.index(a) < found.index(b) for a, b in ("()", "[]", "«»"))
    for text, sign in (
        ("red / green / summer", " / "),
        ("Red & green", " & "),
        ("red|one|two", "|"),
    ):
        items = translator.translate(text).split(sign)
        assert len(items) == text.count(sign) + 1 and all(map(str.strip, items))


def test_marks_do_not_change_the_words(preferring):
    translator = preferring({EOS: 3})
    plain = translator.translate("one red door two.")
    for text in ("one \x1b[1mred\x1b[0m door two.", "<i>one <b>red</b></i> door two.[12]"):
        assert re.sub(r"\x1b\[\dm|</?[ib]>|\[12\]", "", translator.translate(text)) == plain
