"""The forms of DATA, and telling which one a user means."""

import difflib
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from nmt_gru.corpus.hub import DataSet
from nmt_gru.corpus.source import Source
from nmt_gru.corpus.store import PreparedSource, is_prepared
from nmt_gru.errors import NmtGruError
from nmt_gru.files import LOCK, user_path
from nmt_gru.tables.columns import Pair, Reading
from nmt_gru.tables.readers import READERS, read_table, table_suffix
from nmt_gru.text.languages import find_language
from nmt_gru.text.lines import read_lines, uncompressed_name

_DATA_SET = re.compile(r"(?P<place>.+?)(?::(?P<config>[\w.-]+))?(?:@(?P<revision>[\w./-]+))?")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class AlignedFiles(Source):
    def __init__(self, name: str, paths: list[Path], encoding: str) -> None:
        self.name, self.paths, self.encoding = name, paths, encoding

    def files(self, split: str) -> list[Path]:
        return self.paths

    def pairs(self, split: str) -> Iterator[Pair]:
        rows = zip_longest(*(read_lines(path, self.encoding) for path in self.paths))
        for count, (source, target) in enumerate(rows):
            if source is None or target is None:
                longer = count + 1 + sum(1 for _ in rows)
                counts = (count, longer) if source is None else (longer, count)
                raise NmtGruError(
                    f"{self.paths[0]} has {counts[0]} lines and {self.paths[1]} has {counts[1]}. "
                    "Each line of one must translate the same line of the other."
                )
            yield source, target


class Table(Source):
    def __init__(self, path: Path, reading: Reading) -> None:
        self.name, self.path, self.reading = path.name, path, reading

    def files(self, split: str) -> list[Path]:
        return [self.path]

    def pairs(self, split: str) -> Iterator[Pair]:
        return ((source, target) for _, source, target in read_table(self.path, self.reading))


def open_source(data: str, src: str, tgt: str, encoding: str) -> Source:
    path, reading = user_path(data), Reading(src, tgt, encoding)
    if path.is_file() and table_suffix(path) in READERS:
        return Table(path, reading)
    if is_prepared(path):
        return PreparedSource(path, src, tgt)
    if paths := _aligned_files(path, src, tgt):
        return AlignedFiles(path.name, paths, encoding)
    if path.is_file():
        raise NmtGruError(
            f"{data} is not a table ({', '.join(READERS)}; plain, .gz, .bz2 or .xz). For "
            f"line-aligned files such as train.{src} and train.{tgt}, give their prefix: train."
        )
    if path.is_dir() and not (_HUB_ID.fullmatch(data) and (path / "run.json").exists()):
        return DataSet(path, None, None, reading)
    if match := _DATA_SET.fullmatch(data):
        place, config, revision = match.groups()
        if config and not revision and user_path(place).is_dir():
            return DataSet(user_path(place), config, None, reading)
        if _HUB_ID.fullmatch(place) and (config or revision or not _is_mistyped(path, src)):
            return DataSet(place, config, revision, reading)
    raise NmtGruError(
        f"Found neither {data} nor the files {data}.{src} and {data}.{tgt}. "
        "A Hugging Face id needs its namespace, as in wmt/wmt14. Add @main to insist on the Hub."
    )


def _is_mistyped(path: Path, src: str) -> bool:
    """Whether `data/typo` is more likely a path than a Hub id, and so not ours to send out."""
    if table_suffix(path) in READERS:
        return True
    beside = [p for p in path.parent.glob("[!.]*") if not (p / LOCK).exists()]  # not our output
    similar = difflib.get_close_matches(path.name, [p.name for p in beside if p.is_dir()])
    return bool(similar) or any(table_suffix(p) in (*READERS, f".{src}") for p in beside)


def _aligned_files(prefix: Path, src: str, tgt: str) -> list[Path] | None:
    if not prefix.name or not prefix.parent.is_dir():
        return None
    start = prefix.name.removesuffix(".") + "."
    by_suffix: dict[str, list[Path]] = {}
    for path in sorted(prefix.parent.iterdir()):
        if path.name.startswith(start) and not path.is_dir():
            by_suffix.setdefault(uncompressed_name(path).removeprefix(start), []).append(path)
    suffixes = list(by_suffix)
    indices = [find_language(code, suffixes) for code in (src, tgt)]
    sides = [by_suffix[suffixes[index]] for index in indices if index is not None]
    if len(sides) < 2 or sides[0] == sides[1]:
        if suffixes and not prefix.exists():
            found = ", ".join(start + suffix for suffix in suffixes)
            raise NmtGruError(f"Need {prefix}.{src} and {prefix}.{tgt}, but found only {found}.")
        return None
    for first, *others in sides:
        if others:
            raise NmtGruError(f"Both {first} and {others[0]} exist. Move one of them away.")
    return [paths[0] for paths in sides]
