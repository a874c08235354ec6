"""The forms of DATA, each as a source of raw (source, target) pairs."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from nmt_gru.corpus.records import Pair, read_jsonl, read_parquet
from nmt_gru.errors import NmtGruError
from nmt_gru.text.languages import find_language
from nmt_gru.text.lines import read_lines, uncompressed_name
from nmt_gru.text.tables import read_table


class Source(ABC):
    """Files hold one split, whichever is asked for. A data set has several."""

    name: str  # free of this machine's folders, since it is stored with the corpus

    @abstractmethod
    def pairs(self, split: str) -> Iterator[Pair]:
        """Every row, untouched. A missing side is the empty string."""

    @abstractmethod
    def files(self, split: str) -> list[Path]:
        """The local files that `pairs` reads."""

    def has_validation(self) -> bool:
        return False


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


def _read_delimited(path: Path, src: str, tgt: str, encoding: str) -> Iterator[Pair]:
    return ((source, target) for _, source, target in read_table(path, src, tgt, encoding))


TABLES = {
    ".tsv": _read_delimited,
    ".csv": _read_delimited,
    ".jsonl": read_jsonl,
    ".parquet": read_parquet,
}


class Table(Source):
    def __init__(self, path: Path, src: str, tgt: str, encoding: str) -> None:
        self.name, self.path, self.options = path.name, path, (src, tgt, encoding)

    def files(self, split: str) -> list[Path]:
        return [self.path]

    def pairs(self, split: str) -> Iterator[Pair]:
        return TABLES[_suffix(self.path)](self.path, *self.options)


def open_source(data: str, src: str, tgt: str, encoding: str) -> Source:
    from nmt_gru.corpus.hub import DataSet
    from nmt_gru.corpus.store import PreparedSource, is_prepared

    path = Path(data).expanduser()
    if path.is_file() and _suffix(path) in TABLES:
        return Table(path, src, tgt, encoding)
    if is_prepared(path):
        return PreparedSource(path, src, tgt)
    if paths := _aligned_files(path, src, tgt):
        return AlignedFiles(path.name, paths, encoding)
    if path.is_file():
        raise NmtGruError(
            f"{data} is not a table ({', '.join(TABLES)}; plain, .gz, .bz2 or .xz). For "
            f"line-aligned files such as train.{src} and train.{tgt}, give their prefix: train."
        )
    if path.is_dir():
        return DataSet(str(path), src, tgt)
    # `data/typo` is a mistyped path, not a Hub id, if there is a folder called `data`.
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", data) and not path.parent.exists():
        return DataSet(data, src, tgt)
    raise NmtGruError(
        f"Found neither {data} nor the files {data}.{src} and {data}.{tgt}. "
        "A Hugging Face id needs its namespace, as in wmt/wmt14."
    )


def _suffix(path: Path) -> str:
    return Path(uncompressed_name(path)).suffix.lower()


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
