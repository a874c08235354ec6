import bz2
import csv
import gzip
import io
import json
import lzma
import random

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from nmt_gru import NmtGruError
from nmt_gru.corpus.sources import open_source
from nmt_gru.document.glossary import load_glossary
from nmt_gru.text.normalize import normalize
from tests.support import write_aligned, write_lines

PAIRS = [
    ("Yes, please; now.", "Oui, s'il vous plaît."),
    ('"Stop," he said.', "« Arrête », dit-il."),
    ("NA", "null"),
    ("007", "1.10"),
]


def read(path, src="en", tgt="fr", encoding="utf-8-sig", split="train"):
    return list(open_source(str(path), src, tgt, encoding).pairs(split))


def spreadsheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


SWAPPED = [(target, source) for source, target in PAIRS]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
TABLES = {
    "plain.tsv": TSV,
    "attribution.tsv": TSV.replace("\n", "\tCC-BY 2.0, by a contributor\n"),
    "header.TSV": "FR\tEn\n" + spreadsheet(SWAPPED, delimiter="\t"),
    "quoted.tsv": spreadsheet(PAIRS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "plain.csv": spreadsheet(PAIRS),
    "tabs.csv": TSV,
    "semicolons.csv": spreadsheet(PAIRS, delimiter=";"),
    "hint.csv": "sep=;\n" + spreadsheet([("en", "fr"), *PAIRS], delimiter=";"),
    "names.csv": spreadsheet([("id", "Français", "English"), *(("1", *p) for p in SWAPPED)]),
    "sides.csv": spreadsheet([("Target", "Source"), *SWAPPED]),
    "excel.csv": "\ufeff"
    + spreadsheet(
        [("Our phrases, 2026", ""), ("", ""), ("EN", "Fr "), *PAIRS[:2], (), ("", ""), *PAIRS[2:]],
        delimiter=";",
    ),
    "codes.csv": spreadsheet([("fre-FR", "eng-GB"), *SWAPPED]),
    "iso3.tsv": spreadsheet([("fra", "eng"), *SWAPPED], delimiter="\t"),
    "regions.csv": spreadsheet([("French (France)", "English (UK)"), *SWAPPED]),
    "keys.csv": spreadsheet([("key", "English text", "French text"), *(("k", *p) for p in PAIRS)]),
    "fillers.csv": spreadsheet([("text_fr", "Source (en)"), *SWAPPED]),
    "half.csv": spreadsheet([("Translation", "English"), *SWAPPED]),
    "ids.csv": spreadsheet((f"msg_{n}", *pair) for n, pair in enumerate(PAIRS)),
    "scores.tsv": "".join(f"1.0{n}\t{s}\t{t}\n" for n, (s, t) in enumerate(PAIRS)),
    "mac.tsv": TSV.replace("\n", "\r"),
    "roles.jsonl": jsonl({"source": s, "translation": t} for s, t in PAIRS),
    "nested.jsonl": jsonl({"translation": {"fr": t, "en": s}} for s, t in PAIRS),
    "flat.jsonl": "\n" + jsonl({"id": 1, "EN": s, "FR": t} for s, t in PAIRS) + "\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_as_people_save_it_gives_the_clean_pairs(tmp_path, name):
    (tmp_path / name).write_bytes(TABLES[name].encode())
    assert read(tmp_path / name) == PAIRS


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files(tmp_path, suffix, codec):
    write_aligned(tmp_path / "t", PAIRS)
    (tmp_path / "a.tsv").write_bytes(TSV.encode())
    columns = dict(zip(("fr", "en"), zip(*SWAPPED, strict=True), strict=True))
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == PAIRS
    for path in list(tmp_path.iterdir()):
        path.with_name(path.name + suffix).write_bytes(codec.compress(path.read_bytes()))
        path.unlink()
    for name in ("t", f"a.tsv{suffix}", f"a.parquet{suffix}"):
        assert read(tmp_path / name) == PAIRS
    assert read(tmp_path / "t", "fr", "en") == SWAPPED
    broken = tmp_path / f"a.tsv{suffix}"
    broken.write_bytes(broken.read_bytes()[:-9])
    with pytest.raises(NmtGruError, match=r"Cannot read .*a\.tsv"):
        read(broken)


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_any_table_that_we_write_is_read_back(tmp_path, separator, quoting, ending):
    rng = random.Random(0)
    for _ in range(150):
        count, alphabet = 2 * rng.randint(1, 6), rng.sample("abé ,;\"|'\t\n", 4)
        if separator == "\t" and "\n" in alphabet:  # such a cell can look just like two plain rows
            alphabet = [char for char in alphabet if char != "\t"]
        cells = ["".join(rng.choices(alphabet, k=rng.randint(0, 6))) + "x" for _ in range(count)]
        pairs = list(zip(cells[::2], cells[1::2], strict=True))
        rows = [("en", "fr"), *pairs]
        rows = [row[::-1] for row in rows] if rng.random() < 0.5 else rows
        rows = [("id", *row) for row in rows] if rng.random() < 0.3 else rows
        text = spreadsheet(rows, delimiter=separator, quoting=quoting, lineterminator=ending)
        (tmp_path / "t.csv").write_bytes(text.encode(rng.choice(("utf-8", "utf-8-sig"))))
        found = [tuple(map(normalize, pair)) for pair in read(tmp_path / "t.csv")]
        assert found == [tuple(map(normalize, pair)) for pair in pairs], text


def test_vocabulary_is_not_taken_for_a_header(tmp_path):
    pairs = [("cat", "chat"), ("English", "anglais"), ("French", "Anglais"), ("dog", "chien")]
    assert read(write_lines(tmp_path / "t.tsv", map("\t".join, pairs))) == pairs
    assert read(write_lines(tmp_path / "t.tsv", map("\t".join, pairs[1:]))) == pairs[1:]


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.en-fr.tsv", "yes\toui\n"), ("t.fr-en.tsv", "fr\ten\noui\tyes\n")],
)
def test_a_pair_in_the_name_is_no_obstacle_if_the_order_is_sure(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read(tmp_path / name) == [("yes", "oui")]


def test_odd_cells(tmp_path):
    assert read(write_lines(tmp_path / "t.tsv", ['"a\tb"\tc', "d\te"])) == [
        ("a\tb", "c"),
        ("d", "e"),
    ]
    long = "word " * 28_000
    assert read(write_lines(tmp_path / "t.csv", ["en,fr", f"{long},x"])) == [(long, "x")]


MEMORIES = {
    "m.tmx": """<?xml version="1.0" encoding="utf-16"?><tmx version="1.4"><header/><body>
<tu><tuv xml:lang="FR-ca"><seg>Ouvrez <bpt i="1">&lt;b></bpt>la<ept i="1">&lt;/b></ept> porte</seg>
</tuv><tuv xml:lang="en-GB"><seg>Open<ph>&lt;br/></ph>the <hi>door</hi></seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>Tür</seg></tuv><tuv xml:lang="en"><seg>door</seg></tuv></tu>
</body></tmx>""".encode("utf-16"),
    "m.xlf": b"""<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="fr" target-language="en-US"><body><trans-unit id="1">
<source>Ouvrez <g id="1">la</g> porte</source><target>Open <x id="2"/>the door</target>
<alt-trans><target>Shut it</target></alt-trans></trans-unit>
<trans-unit id="2"><source>Non</source><target state="new">Non</target></trans-unit>
</body></file></xliff>""",
    "m.xliff": b"""<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="fr">
<file id="f"><unit id="1"><segment><source>Open <pc id="1">the</pc> door</source>
<target>Ouvrez la porte</target></segment></unit></file></xliff>""",
    "m.po": b"""msgid ""\nmsgstr "Language: fr_FR\\nContent-Type: text/plain; charset=UTF-8\\n"\n
msgid "Open "\n"the door"\nmsgstr "Ouvrez la porte"\n\n#, fuzzy\nmsgid "No"\nmsgstr "Oui"\n
msgid "Later"\nmsgstr ""\n\n#~ msgid "Old"\n#~ msgstr "Vieux"\n""",
}


@pytest.mark.parametrize("name", MEMORIES)
def test_a_translation_memory_is_a_corpus_and_a_glossary(tmp_path, name):
    (tmp_path / name).write_bytes(MEMORIES[name])
    assert read(tmp_path / name) == [("Open the door", "Ouvrez la porte")]
    assert read(tmp_path / name, "fr", "en") == [("Ouvrez la porte", "Open the door")]
    assert list(load_glossary(tmp_path / name, "en", "fr", "utf-8").entries) == [
        ("open", "the", "door")
    ]
    with pytest.raises(NmtGruError, match="no pair of en and ru"):
        read(tmp_path / name, tgt="ru")


def test_an_outside_entity_is_not_read(tmp_path):
    secret = write_lines(tmp_path / "secret", ["secret"])
    unit = '<tu><tuv xml:lang="en"><seg>a &e;</seg></tuv><tuv xml:lang="fr"><seg>b</seg></tuv></tu>'
    text = f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{secret.as_uri()}">]><tmx><body>{unit}</body></tmx>'
    assert read(write_lines(tmp_path / "m.tmx", [text])) == [("a ", "b")]


def test_a_workbook_gives_each_sheet_that_has_a_header(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "for the reader"])
    for rows in (SWAPPED[:2], SWAPPED[2:]):
        sheet = book.create_sheet()
        for row in (["Our phrases"], [], ["French", "English"], *rows):
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == PAIRS
    with pytest.raises(NmtGruError, match="has the sheets"):
        read(tmp_path / "t.xlsx", "de", "it")


def test_only_a_line_feed_ends_a_line(tmp_path):
    pairs = [("left\u2028middle\u0085right\x0cend", "lone\rreturn"), ("next", "suivant")]
    assert read(write_aligned(tmp_path / "t", pairs)) == pairs


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.tsv", "\t")])
def test_a_line_break_in_a_cell_stays_in_its_pair(tmp_path, name, separator):
    rows = [("two\nlines", "deux"), ("one", "une\nligne"), ("next", "suivant")]
    (tmp_path / name).write_bytes(spreadsheet(rows, delimiter=separator).encode())
    found = [tuple(map(normalize, pair)) for pair in read(tmp_path / name)]
    assert found == [("two lines", "deux"), ("one", "une ligne"), ("next", "suivant")]


def test_an_open_quote_in_a_tsv_merges_no_rows(tmp_path):
    pairs = [('"Go', '"Va'), ("on", "donc"), ('now."', 'vite."'), ('"Yes"', '"Oui"')]
    assert read(write_lines(tmp_path / "t.tsv", map("\t".join, pairs))) == pairs


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "en,fr\nYes, please,Oui\n", "line 2: 3 cells"),
        ("t.csv", 'en,fr\n"open,ouvert\na,b\n', "line 2: not valid CSV"),
        ("t.csv", "a, b;c\nd;e, f\n", "could be split"),
        ("t.csv", "en,de\nyes,ja\n", "has the columns en, de"),
        ("t.csv", "id,foo,bar\n1,yes,oui\n2,no,non\n3,so,si\n", "header row"),
        ("t.csv", "1,yes\n2,no\n3,so\n", "ids or scores"),
        ("t.csv", "hello,Good day,Bonne journée\nbye,See you,À bientôt\n", "ids or scores"),
        ("t.csv", "eng,deu\nyes,ja\n", "has the columns eng, deu"),
        ("test.fr-en.tsv", "oui\tyes\nnon\tno\n", "read as en, but its name says fr-en"),
        ("Terms_FR_EN.csv", "oui,yes\nnon,no\n", "its name says FR-EN"),
        ("fra-eng.train.tsv", "oui\tyes\nnon\tno\n", "its name says fra-eng"),
        ("t.jsonl", "[" * 5000, "line 1: not valid JSON"),
        ("t.tmx", "<tmx><body>", "not valid XML"),
        ("t.tmx", "<html/>", "not TMX"),
        ("t.xlsx", "no zip", "as a workbook"),
        ("t.po", 'msgid ""\nmsgstr "Language: de\\n"\n', "has de"),
        ("t.jsonl", '{"en": "a", "fr": "b"}\n{"en": \n', "line 2: not valid JSON"),
        ("t.jsonl", '{"en": "a", "de": "b"}\n', "has en, de"),
        ("t.parquet", "not parquet", "as Parquet"),
        ("t.txt", "a\tb\n", "is not a table"),
    ],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(NmtGruError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    path = write_lines(tmp_path / "t.tsv", TSV.splitlines(), encoding)
    with pytest.raises(NmtGruError, match=r"t\.tsv .*`encoding`"):
        read(path)
    assert read(path, encoding=encoding) == PAIRS


def test_files_of_unequal_length_give_both_counts(tmp_path):
    write_lines(tmp_path / "t.en", "abcde")
    write_lines(tmp_path / "t.fr", "abc")
    with pytest.raises(NmtGruError, match=r"t\.en has 5 lines and .*t\.fr has 3"):
        read(tmp_path / "t")


def test_missing_files_are_named(tmp_path):
    with pytest.raises(NmtGruError, match="Found neither"):
        read(tmp_path / "t")
    write_lines(tmp_path / "t.en", "abc")
    with pytest.raises(NmtGruError, match=r"found only t\.en"):
        read(tmp_path / "t")
