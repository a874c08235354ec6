import pytest

from nmt_gru.document.numbers import localized
from nmt_gru.text.placeholders import Kind, mask

WORD, MARK, OTHER_MARK = mask(Kind.WORD), mask(Kind.MARK), mask(Kind.MARK, 1)


def spans(found):
    return [slot.span.text for sentence in found for slot in sentence.slots.values()]


@pytest.mark.parametrize(
    "span",
    [
        *(
            "https://example.org/house/garden?page=2&a=b#top",
            "www.example.org/a_(b)",
            "example.org",
        ),
        *(
            "help@example.org",
            "o'neil+x@mail.example.org",
            "<https://example.org>",
            "@user",
            "#topic",
        ),
        *("`rm  -r “x”`", "<code>a. B</code>", "--dry-run", "snake_case", "notes.txt", "/usr/bin"),
        *(
            "{name}",
            "{}",
            "{0:>4}",
            "{{user}}",
            "${HOME}",
            "%d",
            "%.2f",
            "%(name)s",
            "%1$s",
            "$PATH",
        ),
        *("<br/>", '<a href="x>y" class=z>', "&amp;", "<!-- a. B -->"),
        *("XK-4471-B", "A320", "v2.1.0", "iPhone15", "sku-123456", "C:\\Users\\x"),
        *("🍰", "👨‍👩‍👧", "🇫🇷", "1️⃣", "👍🏽🙂", "Привет, мир", "東京タワー", "Łódź", "नमस्ते"),
        *("£5", "20 €", "40007771", "08:45", "2024-05-03", "192.168.0.1", "Ada Lovelace"),
    ],
)
def test_a_span_is_found_whole_and_comes_back(sentences, echo, span):
    for frame in ("The {} is closed.", "I see {}, the door ({}).", "See the garden or {}."):
        text = frame.replace("{}", span)
        assert spans(sentences(text)) == [span] * frame.count("{}")
        assert echo(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "It is 5% of the 20-year-old bridge, the 3rd.",
        "I know a < 3 and 4 > 2, i.e. the door and/or the table.",
        "The café — it costs $5 or 50%discount.",
        "The EU helps Paris [sic].",
    ],
)
def test_ordinary_text_has_no_span(sentences, text):
    assert spans(sentences(text)) == []


@pytest.mark.parametrize(
    ("number", "src", "tgt", "expected"),
    [
        ("1,300.5", "en", "fr", "1\u202f300,5"),
        ("1,300,445", "en", "de", "1.300.445"),
        ("1.300,5", "de", "en", "1,300.5"),
        ("1 300,5", "fr", "en", "1,300.5"),
        ("0.007", "en", "fr", "0,007"),
        ("1.5-2.5", "en", "fr", "1,5-2,5"),
        ("1,2", "en", "fr", "1,2"),  # not an English number
        ("1.2.3", "en", "fr", "1.2.3"),
        ("1,300.5", "en", "qq", "1,300.5"),
    ],
)
def test_separators_follow_the_target_language(number, src, tgt, expected):
    assert localized(number, src, tgt) == expected


def test_a_version_is_not_a_quantity(echo):
    assert echo("The version 3.11 costs 3.11 euros.") == "The version 3.11 costs 3,11 euros."


def test_a_price_keeps_its_sign(sentences):
    assert spans(sentences("It costs €1,300.50 today.")) == ["€1\u202f300,50"]


def test_tags_and_plain_fields_keep_their_order(sentences):
    (tags,) = sentences("I see <b>the door</b> today.")
    assert (
        tags.restore(f"Je vois {OTHER_MARK} la porte {MARK} ici.") == "Je vois <b>la porte</b> ici."
    )
    (fields,) = sentences("I see %s and %d.")
    assert fields.restore(f"{mask(Kind.NUMBER)} et {WORD}.") == "%s et %d."


def test_a_span_does_not_run_into_a_word(sentences):
    (sentence,) = sentences("See example.org today.")
    assert sentence.restore(f"Voir{WORD}ici.") == "Voir example.org ici."
    assert sentence.restore(f"Voir.{WORD}") == "Voir. example.org"
    assert sentence.restore(f"Voir l'{WORD}.") == "Voir l'example.org."


@pytest.mark.parametrize(
    "text",
    [
        "Hello {name}, I see %d <b>green</b> <i>table</i>.",
        "<p><b>Open</b> the door. <i>It is cold.</i> I know.</p>",
        "See [the garden](https://example.org/a) and **the door** or [b]this[/b].",
        "It is cold 🙂",
        "I see " + ", ".join(f"x{n}@example.org and <b>{n}00</b>" for n in range(1, 30)) + ".",
    ],
)
def test_spacing_around_spans_is_kept(echo, text):
    assert echo(text) == text
