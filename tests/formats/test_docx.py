import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml

from nmt_gru import NmtGruError
from nmt_gru.formats import docx as format_
from tests.formats.outlines import W, converted, docx_, prose, replacing

NAMESPACE = f'xmlns:w="{W[1:-1]}"'


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def run(content, properties=""):
    content = content if content[0] == "<" else f'<w:t xml:space="preserve">{content}</w:t>'
    return f"<w:r><w:rPr>{properties}</w:rPr>{content}</w:r>"


def field(code, *runs):
    begin, separate, end = (
        run(f'<w:fldChar w:fldCharType="{k}"/>') for k in ("begin", "separate", "end")
    )
    return begin + run(f"<w:instrText>{code}</w:instrText>") + separate + "".join(runs) + end


def with_paragraph(*contents):
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {NAMESPACE}>{''.join(contents)}</w:p>"))
    return saved(document)


def with_members(data, members):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w", 8) as new,
    ):
        for name in dict.fromkeys((*old.namelist(), *members)):
            content = old.read(name) if name in old.namelist() else b""
            new.writestr(name, members.get(name, bytes)(content))
    return out.getvalue()


SENTENCE = with_paragraph(
    run("Open the do"),
    '<w:proofErr w:type="spellStart"/>',
    run("or ", '<w:lang w:val="en-GB"/>'),
    run("now", "<w:b/>"),
    run('<w:footnoteReference w:id="2"/>'),
    f'<w:hyperlink w:anchor="door">{run(" this door", "<w:i/>")}</w:hyperlink>',
    field("PAGE door", run("door")),
    field('HYPERLINK "door"', run("a door")),
    run("door", '<w:rStyle w:val="VerbatimChar"/>'),
    f"<w:del>{run('<w:delText>door</w:delText>')}</w:del>",
)


def test_runs_are_read_as_one_sentence():
    assert prose(SENTENCE, "docx") == ["Open the door [now]^[ this door]@[a door]@^"]


def test_formatting_follows_its_words_and_all_else_stays():
    found = converted(SENTENCE, "docx", replacing("door", "<porte>\x01"))
    assert docx_(found) == docx_(SENTENCE)
    paragraph = docx.Document(io.BytesIO(found)).paragraphs[0]
    assert paragraph.text == "Open the <porte> now this <porte>doora <porte>door"
    assert [run.text for run in paragraph.runs if run.bold] == ["now"]
    assert [(r.text, r.italic) for r in paragraph.hyperlinks[0].runs] == [(" this <porte>", True)]
    old, new = (zipfile.ZipFile(io.BytesIO(data)) for data in (SENTENCE, found))
    assert [n for n in old.namelist() if old.read(n) != new.read(n)] == ["word/document.xml"]


def test_tables_headers_and_footnotes_are_translated():
    document = docx.Document()
    document.add_table(1, 1).cell(0, 0).text = "a\tdoor"
    document.sections[0].header.paragraphs[0].text = "b door"
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"
    entry = f'<Override PartName="/word/footnotes.xml" ContentType="{kind}"/></Types>'
    notes = f"<w:footnotes {NAMESPACE}><w:footnote><w:p>{run('c door')}</w:p></w:footnote></w:footnotes>"
    members = {
        "[Content_Types].xml": lambda old: old.replace(b"</Types>", entry.encode()),
        "word/footnotes.xml": lambda _: notes,
    }
    found = converted(with_members(saved(document), members), "docx", replacing("door", "porte"))
    assert sorted(prose(found, "docx")) == ["a\tporte", "b porte", "c porte"]


def test_entities_bombs_and_damage_are_refused(tmp_path, monkeypatch):
    (secret := tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{secret.as_uri()}">]><d>&x;</d>'
    monkeypatch.setattr(format_, "MAX_UNPACKED", 2_000_000)
    for members, problem in (
        ({"word/document.xml": lambda _: doctype}, "DOCTYPE"),
        ({"word/document.xml": lambda _: "<a>\n<b></a>"}, "document.xml, line 2"),
        ({"word/document.xml": lambda _: "<a>" * 5000}, "document.xml, line 1"),
        ({"big.bin": lambda _: bytes(3_000_000)}, "unpacks to over"),
        ({"[Content_Types].xml": lambda _: "<a/>"}, "no Word document"),
    ):
        with pytest.raises(NmtGruError, match=problem):
            converted(with_members(SENTENCE, members), "docx")
    with pytest.raises(NmtGruError, match="not a whole DOCX"):
        converted(SENTENCE[:-100], "docx")


def test_a_long_marked_phrase_is_the_mark_and_a_blank_stays():
    underlined = '<w:u w:val="single"/>'
    data = with_paragraph(
        run("Do "), run("not open it", underlined), run(": "), run("    ", underlined)
    )
    assert prose(data, "docx") == ["Do [not open it]: ^"]
