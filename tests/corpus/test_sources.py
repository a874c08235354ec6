import bz2
import csv
import gzip
import io
import json
import lzma
import random

import pyarrow
import pyarrow.parquet
import pytest

from nmt_gru import NmtGruError
from nmt_gru.corpus.sources import open_source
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


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_random_cells_survive_a_spreadsheet(tmp_path, separator):
    rng = random.Random(0)
    for _ in range(60):
        cells = ["x" + "".join(rng.choices("ab ,;\"|'", k=rng.randint(0, 6))) for _ in range(12)]
        pairs = list(zip(cells[::2], cells[1::2], strict=True))
        text = spreadsheet([("en", "fr"), *pairs], delimiter=separator)
        (tmp_path / "t.csv").write_bytes(text.encode())
        assert read(tmp_path / "t.csv") == pairs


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
        ("t.csv", "1,yes,oui\n2,no,non\n3,so,si\n", "header row"),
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
    with pytest.raises(NmtGruError, match=r"t\.tsv .*--encoding"):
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
