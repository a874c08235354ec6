import pytest

from nmt_gru import NmtGruError
from nmt_gru.document import glossary

TERMS = {"door": "porte", "garden door": "portillon", "Green Table": None, "C++": "C plus plus"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Green Table opens today.", "Green Table opens today."),
        ("The green table is a door.", "The green table is a porte."),
        (
            "Open the garden\xa0door, the doorbell or indoor.",
            "Open the portillon, the doorbell or indoor.",
        ),
        ("Door is C++.", "porte is C plus plus."),
        ("THE DOOR OF GREEN TABLE", "THE porte OF GREEN TABLE"),
        ("See example.org/door or `door`.", "See example.org/door or `door`."),
        ("door", "porte"),
    ],
)
def test_whole_words_match_and_the_longest_term_wins(echo, text, expected):
    assert echo(text, terms=TERMS) == expected


def test_the_longest_of_two_overlapping_terms_wins(echo):
    assert (
        echo("The green table door.", terms={"the green": "A", "green table door": "B"}) == "The B."
    )


def test_typography_and_scripts_without_spaces(echo):
    terms = {"café d'or": "X", "東京": "Tokyo", "apple": "pomme", "Apple": ""}
    assert echo("A cafe\u0301 d’or, Apple, apple.", terms=terms) == "A X, Apple, pomme."
    assert "Tokyo" in echo("私は東京へ", terms=terms)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "Green Table\ngarden door\tportillon\n"),
        ("a.tsv", "Green Table\t\r\n\r\ngarden door\tportillon\ta note\r\n"),
        ("a.csv", '\ufeffOur terms;\r\n;\r\nEN;Fr\r\nGreen Table;\r\n"garden door";portillon\r\n'),
        ("a.csv", "Term,Translation\nGreen Table\ngarden door, portillon\ngarden door,portillon\n"),
        ("a.txt", "Note\tFrench\tEnglish\n\t\tGreen Table\nx\tportillon\tgarden door\n"),
    ],
)
def test_files_as_spreadsheets_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    terms = glossary.load_glossary(tmp_path / name, "en", "fr", "utf-8-sig")
    found = {" ".join(e.words): e.target for rivals in terms.entries.values() for e in rivals}
    assert found == {"Green Table": "", "garden door": "portillon"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("door\tporte\ncat\tchat\n\ndoor\tportail\n", "lines 1 and 4"),
        ("door\tporte\ndoor\t\n", "lines 1 and 2"),
        ("a" * 1001 + "\tb\n", "over 1,000 characters"),
        ("a\tw\nb\tx\nc\ty\nd\tz\n", "over 3 terms"),
    ],
)
def test_a_bad_glossary_is_refused(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(glossary, "MAX_TERMS", 3)
    (tmp_path / "a.tsv").write_text(content)
    with pytest.raises(NmtGruError, match=message):
        glossary.load_glossary(tmp_path / "a.tsv", "en", "fr", "utf-8-sig")


def test_a_glossary_without_terms_gets_a_warning(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(glossary.log, "warning", lambda text, path: warnings.append(text % path))
    (tmp_path / "a.csv").write_text("en,fr\n")
    glossary.load_glossary(tmp_path / "a.csv", "en", "fr", "utf-8-sig")
    assert warnings == [f"The glossary {tmp_path / 'a.csv'} holds no terms."]


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("I can't see a can.", {"can": "boîte"}, "I can't see a boîte."),
        ("THE DOOR HELPS IT", {"IT": "X"}, "THE DOOR HELPS IT"),
        ("The door helps IT.", {"IT": "X"}, "The door helps X."),
        ("THE DOOR HELPS NATO", {"NATO": "OTAN"}, "THE DOOR HELPS OTAN"),
        ("I see widgets.", {"widget": "gadget"}, "I see gadgets."),
        ("I see boxes.", {"box": "caisse bleue de bois"}, "I see caisses bleues de bois."),
        ("I see batteries.", {"battery": None}, "I see batteries."),
        ("I see news.", {"new": "neuf"}, "I see news."),
    ],
)
def test_what_counts_as_the_term(echo, text, terms, expected):
    assert echo(text, terms=terms) == expected


@pytest.mark.parametrize("content", ["Acme, Inc.\nGlobex\n", 'en\n"Acme, Inc."\nGlobex\n'])
def test_a_list_of_one_column_keeps_its_commas(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    terms = glossary.load_glossary(tmp_path / "a.csv", "en", "fr", "utf-8")
    assert list(terms.entries) == [("acme", ",", "inc", "."), ("globex",)]


def test_what_may_be_a_title_or_may_be_two_cells_is_named(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(glossary.log, "warning", lambda text, *a: warnings.append(text % a))
    (tmp_path / "a.csv").write_text("Our terms\ndoor,porte\n")
    glossary.load_glossary(tmp_path / "a.csv", "en", "fr", "utf-8")
    assert "'Our terms'" in warnings[0]
    (tmp_path / "a.csv").write_text("Paris, Texas\nLondon\n")
    with pytest.raises(NmtGruError, match="could be one term"):
        glossary.load_glossary(tmp_path / "a.csv", "en", "fr", "utf-8")


def test_a_data_frames_empty_cell_is_no_target(echo):
    assert echo("The door.", terms={"door": float("nan")}) == "The door."
    with pytest.raises(NmtGruError, match="must be text"):
        echo("The door.", terms={float("nan"): "x"})


def test_a_term_by_itself_is_kept_in_either_direction(echo, sentences):
    for terms in ({"garden door": ""}, {"": "garden door"}):
        (sentence,) = sentences("Open the garden door.", terms=terms)
        assert "garden" not in sentence.text
        assert echo("Open the garden door.", terms=terms) == "Open the garden door."
