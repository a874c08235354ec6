import random

import numpy as np
import pytest

from nmt_gru import NmtGruError
from nmt_gru.document import layout
from nmt_gru.document.casing import ordinary_case
from nmt_gru.text.lexicon import Lexicon


def texts(found):
    return [sentence.text for sentence in found]


def test_a_line_is_split_into_sentences(sentences):
    text = "Dr. Door opens it on the 3. The door is green. Is it cold?"
    assert texts(sentences(text))[1:] == ["The door is green.", "Is it cold?"]
    assert texts(sentences(text, split=False)) == [text.replace("Dr", "\ufdd0")]


def test_a_very_long_line_is_split_like_a_short_one(monkeypatch):
    rng = random.Random(0)
    parts = [" ".join(["The"] + ["door"] * rng.randint(1, 9)) + "." for _ in range(200)]
    monkeypatch.setattr(layout, "SPLIT_AT_ONCE", 300)
    assert layout.split_sentences(" ".join(parts), "en") == parts
    assert layout.split_sentences("a; " * 400, "en") == [("a; " * 400).strip()]


@pytest.mark.parametrize(
    "prefix", ["## ", "\t- ", "2. ", "  (a) ", "> > ", "* [x] ", "    ", "• ", "1.2. ", "iv) "]
)
def test_indents_and_markers_are_kept_from_the_model(sentences, echo, prefix):
    assert texts(sentences(prefix + "Open the door")) == ["Open the door"]
    assert echo(prefix + "Open the door  ") == prefix + "Open the door  "


@pytest.mark.parametrize("line", ["731", "---", "08:45", "🙂", "```python", "|---|:-:|", "(…)"])
def test_a_line_without_words_is_left_alone(sentences, echo, line):
    assert sentences(line) == [] and echo(line) == line


def test_lines_and_columns_are_kept(sentences, echo):
    text = "The door\tthe table\n\n| a door | a bridge |"
    assert texts(sentences(text)) == ["The door", "the table", "a door", "a bridge"]
    assert echo(text) == text


@pytest.mark.parametrize(
    ("styled", "ordinary"),
    [
        ("THE BRIDGE IS CLOSED", "The bridge is closed"),
        ("THE EU HELPS PARIS.", "The EU helps Paris."),
        ("I DON'T KNOW LOVELACE", "I don't know Lovelace"),
        ("Open The Garden Door", "Open the garden door"),
        ("Open the Garden Door of NATO", "Open the garden door of NATO"),
        ("It is VERY cold.", "It is very cold."),
        ("I don’t\xa0know  the “cafe\u0301”.", 'I don\'t know the "café".'),
    ],
)
def test_style_does_not_reach_the_model(sentences, echo, styled, ordinary):
    assert texts(sentences(styled)) == texts(sentences(ordinary))
    assert echo(styled) == (styled if styled.isupper() else ordinary)


@pytest.mark.parametrize("text", ["The EU helps.", "This is Bill.", "I met Bill", "EU", "NATO"])
def test_acronyms_and_names_stay_what_they_are(sentences, text):
    (sentence,) = sentences(text)
    assert sentence.text == text and not sentence.capitals


def test_capitals_do_not_touch_a_span(echo):
    assert echo("SEE example.org/a TODAY") == "SEE example.org/a TODAY"


@pytest.mark.parametrize(
    ("styled", "ordinary"),
    [
        ("Green Bridge Costs $2.5bn To Open", "Green bridge costs $2.5bn to open"),
        ("The Bridge Costs 250 euros Today", "The bridge costs 250 euros today"),
        ("THE BRIDGE IS 42 km TO PARIS", "The bridge is 42 km to Paris"),
    ],
)
def test_a_unit_in_small_letters_does_not_hide_the_style(sentences, styled, ordinary):
    assert texts(sentences(styled)) == texts(sentences(ordinary))


@pytest.mark.parametrize(
    "symbol",
    ["50 km/h", "5 mW", "50 Hz", "5 MPa", "3000 mAh", "16 Gb", "50 µg", "9 psi", "pH", "DVDs"],
)
def test_a_symbol_keeps_its_small_letters_in_a_sentence_in_capitals(echo, sentences, symbol):
    (sentence,) = sentences(f"WE NEED {symbol} TODAY")
    assert sentence.text.startswith("We need ") and sentence.text.endswith(" today")
    assert echo(f"WE NEED {symbol} TODAY") == f"WE NEED {symbol} TODAY"


def test_one_word_in_capitals_does_not_make_a_symbol_of_another(sentences):
    assert not sentences("OPEN 10 will")[0].capitals
    assert sentences("OPEN 10 Hz")[0].capitals


def test_only_the_unit_escapes_the_capitals(sentences):
    (sentence,) = sentences("WE NEED 2 m TODAY")
    assert sentence.restore("Il m'en faut 2 m et 5 µg") == "IL M'EN FAUT 2 m ET 5 µg"


def test_a_unit_is_not_recased_with_a_title():
    lexicon = Lexicon(["the", "line", "carries", "GB"], "", True, np.zeros(1))
    assert ordinary_case("The Line Carries 16 Gb", "en", lexicon) == "The line carries 16 Gb"


def test_what_is_spelt_out_leaves_a_sentence_in_capitals(echo, sentences):
    for amount in ("$2.5BN", "$2.5bn"):
        (sentence,) = sentences(f"THE BRIDGE COSTS {amount} TO OPEN.")
        assert sentence.text[1:].islower()
        assert echo(f"THE BRIDGE COSTS {amount}.") == "THE BRIDGE COSTS $2,5 BILLION."
    french = {"src": "fr", "tgt": "en", "swapped": True}
    assert echo("LA PORTE EN 48H", **french) == "LA PORTE EN 48 HEURES"
    assert echo("LA PORTE EST 25 M€", **french) == "LA PORTE EST 25 MILLIONS D'EUROS"
    assert echo("NATO: $2bn") == "NATO: $2 billion"


def test_wrapped_paragraphs_are_joined_across_groups():
    lines = ["# Title", "One two", "three.", "", "- An item", "  goes on", "- Next", "> a", "> b"]
    expected = ["# Title", "One two three.", "", "- An item goes on", "- Next", "> a b"]
    for groups in ([lines], [[line] for line in lines]):
        assert [line for group in layout.unwrapped(groups) for line in group] == expected


def test_a_line_or_paragraph_past_the_limit_is_refused(sentences):
    with pytest.raises(NmtGruError, match="1,000,000 characters"):
        sentences("a" * 1_000_001)
    with pytest.raises(NmtGruError, match="1,000,000 characters"):
        list(layout.unwrapped([["a" * 1000] * 1001]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See fig. 2 of the bill.", ["See fig. 2 of the bill."]),
        ("It is cold. 20 chairs help.", ["It is cold.", "20 chairs help."]),
        ("[Door opens] It is cold.", ["[Door opens]", "It is cold."]),
        ("|a door|a bridge|", ["a door", "a bridge"]),
    ],
)
def test_where_a_sentence_ends(sentences, echo, text, expected):
    assert texts(sentences(text)) == expected and echo(text) == text


def test_a_full_stop_without_its_space_ends_a_sentence(echo):
    assert echo("It is closed.The door is open.") == "It is closed. The door is open."


def test_a_sentence_in_the_target_language_is_left_alone(sentences, echo):
    french = "Nous avons oublié nos  parapluies."
    assert sentences(french) == [] and echo(french) == french
    assert texts(sentences("The door is open. La porte est là.")) == ["The door is open."]
    assert sentences("The door is la porte.") and sentences("porte")
