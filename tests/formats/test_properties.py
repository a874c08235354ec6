"""Seeded random documents of every kind."""

import io
import json
import random
import re

import docx
import pytest

from nmt_gru import NmtGruError
from nmt_gru.text.tokenizer import EOS
from tests.formats.outlines import converted, outline, prose, replacing
from tests.formats.test_docx import saved
from tests.formats.test_strings import FILLED
from tests.formats.test_subtitles import cues

WORDS = ["red", "door", "two", "green,", "train.", "été", "12", "(one)"]
# The pairs and the lone tags of each kind.
TAGS = {
    "markdown": (
        [("**", "**"), ("_", "_"), ("[", "](a_b)"), ("~~", "~~")],
        ["`c`", "\\*", "![](i)"],
    ),
    "html": (
        [("<b>", "</b>"), ("<i>", "</i>"), ("<a href='a>'>", "</a>")],
        ["<br>", "&lt;", "<code>c</code>"],
    ),
    "json": ([("<b>", "</b>"), ("{n, plural, other {", "}}")], ["{a}", '"', "\\"]),
    "po": ([("<b>", "</b>")], ["%s", "%%", "%d", "\\n"]),
    "srt": ([("<i>", "</i>"), ("<b>", "</b>")], ["&"]),
    "vtt": ([("<i>", "</i>"), ("<c.a>", "</c>")], ["&amp;"]),
}


def sentence(rng, pairs, lone):
    parts = ["one"]
    for _ in range(rng.randint(0, 4)):
        if pairs and rng.random() < 0.3:
            opening, closing = pair = rng.choice(pairs)
            inside = sentence(rng, [other for other in pairs if other != pair], lone)
            parts.append(f"{opening}{inside} three{closing}")
        else:
            parts.append(rng.choice(lone if lone and rng.random() < 0.2 else WORDS))
    return " ".join(parts)


def document(kind, rng):
    if kind == "docx":
        made = docx.Document()
        for _ in range(3):
            paragraph = made.add_paragraph(style=rng.choice((None, "Heading 1", "List Bullet")))
            for _ in range(rng.randint(1, 4)):
                run = paragraph.add_run(sentence(rng, [], ["\t", "\n", "<&>"]) + " ")
                run.bold, run.italic = rng.choices((None, True), k=2)
        return saved(made)
    texts = [sentence(rng, *TAGS[kind]) for _ in range(4)]
    if kind == "markdown":
        frames = (
            "{}",
            "## {} ##",
            "* {}\n  two",
            ">  {}",
            "```\n{}\n```",
            "a|b\n-|-\nc | {}",
            "1) {}",
        )
        text = "\n\n".join(rng.choice(frames).format(text) for text in texts)
    elif kind == "html":
        frames = "<P>{}", "<div>\n {}\n</div>", "<pre>{}</pre>", "<ul><li>{}<li>two</ul>"
        text = "".join(rng.choice(frames).format(text) for text in texts)
    elif kind == "json":
        value = {"a": texts[0], "b": [1.5, None, {"c": texts[1:]}]}
        text = json.dumps(value, indent=rng.choice((None, 1, "\t")), ensure_ascii=False)
    elif kind == "po":
        entries = (
            f'#, c-format\nmsgctxt "{n}"\nmsgid "{t}"\nmsgstr ""\n' for n, t in enumerate(texts)
        )
        text = "\n".join((FILLED, *entries))
    else:
        text = cues(
            texts[0], f"- {texts[1]}\n- {texts[2]}", f"{texts[3]}\ntwo", gap=rng.choice((0, 5))
        )
        text = text if kind == "srt" else "WEBVTT\n\n" + text.replace(",000", ".000")
    return (rng.choice(("", "\ufeff")) + text.replace("\n", rng.choice(("\n", "\r\n")))).encode()


KINDS = [*TAGS, "docx"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_translator_that_changes_nothing_gives_the_same_file(kind):
    rng = random.Random(0)
    for _ in range(10 if kind == "docx" else 100):
        found = converted(source := document(kind, rng), kind)
        if kind == "docx":
            texts = (
                [p.text for p in docx.Document(io.BytesIO(d)).paragraphs] for d in (found, source)
            )
            assert outline(found, kind) == outline(source, kind) and next(texts) == next(texts)
        elif kind == "po":
            filled = rb'(?s)(msgctxt "\d".*?\nmsgstr )"[^\r\n]*(?:\r?\n"[^\r\n]*)*'
            emptied = re.sub(filled, rb'\1""', found).replace(b"fuzzy, ", b"")
            assert emptied == source.replace(b"fuzzy, ", b"")
        else:
            assert found == source


@pytest.mark.parametrize("kind", ["markdown", "html", "json", "docx"])
def test_a_changed_word_is_all_that_changes(kind):
    rng = random.Random(1)
    for _ in range(10 if kind == "docx" else 100):
        found = converted(source := document(kind, rng), kind, replacing("one", "une"))
        assert outline(found, kind) == outline(source, kind)
        assert prose(found, kind) == [text.replace("one", "une") for text in prose(source, kind)]


@pytest.mark.parametrize("kind", KINDS)
def test_any_model_keeps_the_structure(kind, preferring, tmp_path):
    rng, translator, path = random.Random(2), preferring({EOS: 3}), tmp_path / "file"
    for _ in range(4 if kind == "docx" else 25):
        path.write_bytes(source := document(kind, rng))
        translator.translate_file(path, path, type=kind, beam=1)
        found = path.read_bytes()
        if kind == "markdown":  # emphasis around a random model's signs may need HTML
            counts = (
                [data.count(s) for s in (b"](a_b)", b"`c`", b"![](i)")] for data in (found, source)
            )
            assert next(counts) == next(counts)
            assert [b[:3] for b in outline(found, kind)] == [b[:3] for b in outline(source, kind)]
        elif kind == "html":  # a random model scatters the code, which no pair can then enclose
            tags = (sorted(re.findall(rb"<[^>]*>", data)) for data in (found, source))
            assert next(tags) == next(tags)
        else:
            assert outline(found, kind) == outline(source, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_read_or_refused(kind):
    rng = random.Random(3)
    for _ in range(20 if kind == "docx" else 300):
        data = bytearray(document(kind, rng))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 9)] = bytes(
                rng.choices(b'<>[]{}"\\\n*&#!-: ', k=rng.randint(0, 2))
            )
        try:
            assert converted(bytes(data), kind, replacing("one", "une"))
        except NmtGruError as error:
            assert f"file.{kind}" in str(error)
