"""Files through the command, with the shipped model."""

import gzip
import json
import re

import pytest

from nmt_gru import Translator
from tests.support import call, run


@pytest.fixture(scope="module")
def translator():
    return Translator.load()


@pytest.mark.parametrize(
    "text",
    [
        "We sell <em>fresh</em> <strong>bread</strong>.",
        "Mr <b>Baker</b> paid $<i>2.5bn</i> for the <b>garden</b> door.",
        "It is <b>un</b>believable. <a href=x>Read this. Then</a> go <b>1,</b>300 miles.",
        "<b>Open The </b>Red Door",
    ],
)
def test_marks_change_no_word(translator, text):
    translator = translator.with_glossary({"garden door": "portillon"})
    found, plain = translator.translate([text, re.sub("<.*?>", "", text)])
    assert re.sub("<.*?>", "", found) == plain and not re.search(r"<\w+> | </", found)
    assert sorted(re.findall("<.*?>", found)) == sorted(re.findall("<.*?>", text))


def test_a_file_is_translated_in_place_with_its_glossary(tmp_path):
    (page := tmp_path / "page.MD").write_text(
        "The **red** car costs 1,300.5 euros.\n\n    The car\n"
    )
    (terms := tmp_path / "terms.csv").write_text("en,fr\neuros,*écus*\n")
    call("translate", "-i", page, "-o", page, "--glossary", terms).succeeded()
    expected = r"La voiture \*\*rouge\*\* coûte 1\s300,5 \\\*écus\\\*\.\n\n    The car\n"
    assert re.fullmatch(expected, page.read_text())


def test_the_type_may_be_named_and_doubts_have_their_place(tmp_path):
    source = b'{"a": "Yes",\n "b": {"c": "Blorp the snazzle whiffingly upon frobs"}}'
    done = run("translate", "--type", "json", stdin=source).succeeded()
    assert done.out.startswith('{"a": "Oui",\n') and "line 2, b.c: Blorp" in done.err
    (packed := tmp_path / "a.json.gz").write_bytes(gzip.compress(source))
    assert run("translate", "-i", packed).succeeded().out == done.out
    (page := tmp_path / "a.md").write_text("    Yes\n")
    assert call("translate", "-i", page, "--type", "text").succeeded().out == "    Oui\n"


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("a.json", b'{\n"a": yes}', "a.json, line 2"),
        ("a.pdf", b"", "is a PDF"),
        ("a", b"%PDF-1.4\n", "is a PDF"),
        ("a.XLSX", b"PK\3\4", "is a spreadsheet"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "old Office file"),
        ("a.html", b"\xe9", "--encoding"),
        ("a.srt", 20_000_001, "over 20 MB"),
    ],
)
def test_a_refused_file_stays_as_it_was(tmp_path, name, content, phrase):
    (path := tmp_path / name).write_bytes(bytes(content))
    call("translate", "-i", path, "-o", path).refused(phrase)
    assert path.read_bytes() == bytes(content) and list(tmp_path.iterdir()) == [path]


def test_a_field_inside_a_tag_stays_there():
    source = json.dumps('Read <a href="{url}">the book</a>.')
    found = json.loads(run("translate", "--type", "json", source).succeeded().out)
    assert re.fullmatch(r'\w+ <a href="\{url\}">le livre</a>\.', found)


def test_likely_mistakes_are_named(tmp_path):
    (path := tmp_path / "a.md").write_text("Nous avons oublié nos parapluies.\n")
    for kind in ("text", "markdown"):
        assert "Nothing has changed" in run("translate", "-i", path, "--type", kind).succeeded().err
    call("translate", "-i", path, "-o", tmp_path / "a.docx").refused("named as docx")
    call("translate", "-i", path, "-o", tmp_path / "a.html").refused("named as html")
    assert "put -i before it" in call("translate", path).succeeded().err


def test_the_best_translations_differ(translator):
    assert len({found.text for found in translator.n_best("The train waits.", 3)[0]}) == 3
