import pytest

from nmt_gru.document.numbers import localized
from nmt_gru.text.placeholders import Kind, mask

WORD = mask(Kind.WORD)


def spans(found):
    slots = [slot.span.text for sentence in found for slot in sentence.slots.values()]
    return slots + [mark.text for sentence in found for mark in sentence.marks]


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
        *(
            "`rm  -r “x”`",
            "<code>a. B</code>",
            "--dry-run",
            "--context=NUM",
            "2½",
            "2 * 3",
            "6'2\"",
            "<%s>",
            "<\U000f0000>",
            "snake_case",
            "notes.txt",
            "/usr/bin",
        ),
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
        *("main.c", ".env", "résumé.pdf", "REPORT.PDF", "src/main", "x.com", "../a/b", "*.py"),
        *("example.com/path?x=1&y=2", "2001:db8::ff00:42:8329", "fe80::1", "::1", ":name"),
        *("00:1a:2b:3c:4d:5e", "aa-bb-cc-dd-ee-ff", "2024-05-12T10:30:00Z", "HTTP/1.1", "C++"),
        *("AT&T", "std::vector", "os.getcwd()", "5:30 PM", "+33 6 12 34 56 78", "-120", "10k"),
        *("[12]", "\x1b[1;31m"),
        *("20 €", "40007771", "08:45", "2024-05-03", "192.168.0.1", "Ada Lovelace"),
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
        "It is his/her door: the old one, e.g. at 5 or 6 (a) or b).",
        "I see...the door; it is cold.",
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
        (".25", "en", "fr", "0,25"),
        ("15,5/20", "fr", "en", "15.5/20"),
        ("4.5/5", "en", "fr", "4,5/5"),
        ("3.10/3.11", "en", "fr", "3.10/3.11"),
        ("1.234/2005", "fr", "en", "1.234/2005"),
        ("-1,200.5", "en", "fr", "-1\u202f200,5"),
        ("1.5e-10", "en", "fr", "1,5e-10"),
        ("1,2", "en", "fr", "1,2"),  # not an English number
        ("1.2.3", "en", "fr", "1.2.3"),
        ("1,300.5", "en", "qq", "1,300.5"),
    ],
)
def test_separators_follow_the_target_language(number, src, tgt, expected):
    assert localized(number, src, tgt) == expected


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The version 3.11 is open.", True),
        ("Python 3.11 is open.", True),
        ("I see iOS 3.11 today.", True),
        ("See clauses 2 and 3.11.", True),
        ("It opens at 3.11.", True),
        ("3.11 Introduction", True),
        ("It costs 3.11 euros.", False),
        ("It rose in March 3.11 percent.", False),
        ("It closed at 3.11 dollars.", False),
        ("About 3.11 of the chairs.", False),
    ],
)
def test_a_label_keeps_its_point_and_a_quantity_does_not(echo, text, kept):
    assert echo(text) == (text if kept else text.replace("3.11", "3,11"))


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("It costs $2.5bn.", "It costs $2,5 billion."),
        ("It costs $300k.", "It costs $300\u202f000."),
        ("It costs $4M.", "It costs $4 million."),
        ("It costs 45 k$ or 3M$.", "It costs 45\u202f000 $ or 3 million $."),
        ("We need approx. 20 chairs.", "We need approximately 20 chairs."),
    ],
)
def test_short_forms_are_spelt_out(echo, text, read):
    assert echo(text) == read


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("Hope Green met Rose Baker.", ["Hope Green", "Rose Baker"]),
        ("I met Anna Green.", ["Anna", "Green"]),  # this lexicon has not seen Anna
        ("I see Will Baker", ["Will Baker"]),
        ("Will Baker open it?", []),
        ("I see the Rose Garden.", []),
        ("I hope Paris is open.", []),
    ],
)
def test_people_are_told_from_words(sentences, text, hidden):
    assert sorted(spans(sentences(text))) == hidden


@pytest.mark.parametrize("face", ["^_^", ":D", ";-)", ":(", "<3", "¯\\_(ツ)_/¯", "\x1b[0m", "<b>"])
def test_the_model_does_not_see_a_mark(sentences, echo, face):
    for text in (f"The door is open {face}", f"The door {face} is open"):
        assert [sentence.text for sentence in sentences(text)] == ["The door is open"]
        assert echo(text) == text


def test_a_price_keeps_its_sign(sentences):
    assert spans(sentences("It costs €1,300.50 today.")) == ["1\u202f300,50 €"]


def test_plain_fields_keep_their_order(sentences):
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


@pytest.mark.parametrize(
    ("french", "read"),
    [
        ("la porte 1 300,5 et 1.300", "la porte 1,300.5 et 1,300"),
        ("la version 1.300 ou 192.168.100.200", "la version 1.300 ou 192.168.100.200"),
        ("le XIXe siècle a env. 20 portes", "le 19e siècle a environ 20 portes"),
        ("la porte ouvert·e·s", "la porte ouverts"),
        ("la porte ouvert.e.s", "la porte ouverts"),
        ("les invité(e)s et les directeur(trices)", "les invités et les directeurs"),
        ("le port(e) fermé(e)(s)", "le port fermé(s)"),
        ("la porte print(e) ou f(e) et la porte(s)", "la porte print(e) ou f(e) et la porte(s)"),
        ("la porte de 2,5 M€", "la porte de 2.5 millions d'euros"),
    ],
)
def test_french_numbers_get_english_style(echo, french, read):
    assert echo(french, src="fr", tgt="en", swapped=True) == read


def test_a_number_keeps_the_ending_that_the_model_gave_it(sentences):
    (sentence,) = sentences("Around 1950 it grew.")
    assert sentence.restore(f"In the {mask(Kind.NUMBER)}s.") == "In the 1950s."
    assert sentence.restore(f"In {mask(Kind.NUMBER)}still.") == "In 1950 still."


def test_english_gets_straight_quotes_for_guillemets(echo):
    assert echo("Say « yes » or «no».", src="fr", tgt="en") == 'Say "yes" or "no".'
    assert echo("« Back", src="fr", tgt="en") == "« Back"
    assert "«" in echo("Say « yes ».")
