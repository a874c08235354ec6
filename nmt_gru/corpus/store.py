"""A prepared corpus: tokens on disk, mapped into memory. docs/code.md gives the format."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nmt_gru.corpus.source import Source
from nmt_gru.errors import NmtGruError
from nmt_gru.files import (
    check_free,
    damaged,
    file_sha256,
    is_manifest,
    read_manifest,
    replacing,
    write_file,
    write_manifest,
)
from nmt_gru.tables.columns import Pair
from nmt_gru.text.lexicon import LEXICON, Lexicon, load_lexicon, save_lexicon
from nmt_gru.text.tokenizer import TOKENIZER, Tokenizer, load_tokenizer

FORMAT_VERSION = 2
MANIFEST, TOKENS, OFFSETS, VALID = "corpus.json", "tokens.bin", "offsets.bin", "valid.jsonl"
SPOOL = "pairs.unfinished"  # clean text that waits for the tokeniser
FILES = (MANIFEST, TOKENS, OFFSETS, VALID, SPOOL, TOKENIZER, LEXICON)
TOKEN, OFFSET = np.dtype("<u2"), np.dtype("<i8")


@dataclass(frozen=True)
class Manifest:
    src: str
    tgt: str
    sources: list[dict[str, Any]]  # name, pairs and weight, in the order of the store
    dropped: dict[str, int]
    recipe: dict[str, Any]  # all that decides the content: see `prepare.recipe`
    files: list[dict[str, Any]]  # see `describe_file`
    tokenizer_sha256: str
    content_sha256: str = ""  # of the tokens and the validation pairs
    valid_pairs: int = 0
    offsets_sha256: str = ""  # format 1 has none


def is_prepared(folder: Path) -> bool:
    if (folder / MANIFEST).is_file() and (folder / TOKENS).exists():
        return True  # though its manifest may prove damaged
    if (folder / SPOOL).exists():
        raise NmtGruError(f"Preparing {folder} has not finished. Run `nmt-gru prepare` again.")
    return is_manifest(folder / MANIFEST, "tokenizer_sha256")


def is_ours(folder: Path) -> bool:
    return (folder / SPOOL).exists() or is_manifest(folder / MANIFEST, "tokenizer_sha256")


def check_overwritable(folder: Path) -> None:
    if not is_ours(folder):
        check_free(folder, FILES)


def write_store(
    folder: Path,
    manifest: Manifest,
    tokenizer: Tokenizer,
    lexicon: Lexicon,
    valid: list[Pair],
    chunks: Iterable[list[bytes]],
) -> None:
    """`chunks` hold sentences in the order source, target, source... The manifest comes last,
    so a folder that has one is whole."""
    (folder / MANIFEST).unlink(missing_ok=True)
    valid_text = "".join(json.dumps(pair) + "\n" for pair in valid)
    content = hashlib.sha256(valid_text.encode() + tokenizer.model)
    write_file(folder / VALID, valid_text)
    write_file(folder / TOKENIZER, tokenizer.model)
    save_lexicon(lexicon, folder)
    with (
        replacing(folder / TOKENS) as tokens_path,
        replacing(folder / OFFSETS) as offsets_path,
        tokens_path.open("wb") as tokens_file,
        offsets_path.open("wb") as offsets_file,
    ):
        offsets = np.zeros(1, OFFSET)
        offsets_file.write(offsets.data)
        for sentences in chunks:
            tokens = b"".join(sentences)
            lengths = np.fromiter(map(len, sentences), OFFSET) // TOKEN.itemsize
            offsets = offsets[-1] + lengths.cumsum()
            tokens_file.write(tokens)
            offsets_file.write(offsets.data)
            content.update(tokens)
    manifest = replace(manifest, content_sha256=content.hexdigest(), valid_pairs=len(valid))
    manifest = replace(manifest, offsets_sha256=file_sha256(folder / OFFSETS))
    write_manifest(folder / MANIFEST, FORMAT_VERSION, manifest)


def stored_manifest(folder: Path) -> Manifest | None:
    """Without mapping the tokens, which Windows could then not replace."""
    path = folder / MANIFEST
    return read_manifest(path, FORMAT_VERSION, Manifest) if path.exists() else None


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder / MANIFEST, FORMAT_VERSION, Manifest)
        try:
            self.offsets = np.asarray(np.memmap(folder / OFFSETS, OFFSET, "r"))  # [2 * pairs + 1]
            self.tokens = np.asarray(np.memmap(folder / TOKENS, TOKEN, "r"))
            lines = (folder / VALID).read_text(encoding="utf-8").splitlines()
            self.valid: list[Pair] = [(s, t) for s, t in map(json.loads, lines)]
            expected = 2 * len(self) + 1, self.offsets[-1], self.manifest.valid_pairs
        except (TypeError, ValueError, KeyError) as error:
            raise damaged(folder, error) from None
        if (len(self.offsets), len(self.tokens), len(self.valid)) != expected:
            raise damaged(folder, "one of its files is cut short")
        self.tokenizer = load_tokenizer(folder / TOKENIZER, self.manifest.tokenizer_sha256)
        self.lexicon = load_lexicon(folder, len(self.tokenizer))

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """Another process maps the files itself, and is sent no copy of the tokens."""
        return Corpus, (self.folder,)

    def __len__(self) -> int:
        return sum(source["pairs"] for source in self.manifest.sources)

    def lengths(self, pairs: np.ndarray, side: int) -> np.ndarray:
        """Token counts of the sources (side 0) or targets (side 1) of some pairs."""
        index = 2 * pairs.astype(np.int64) + side
        return self.offsets[index + 1] - self.offsets[index]

    def sentences(self, pairs: np.ndarray, side: int) -> list[np.ndarray]:
        index = 2 * pairs.astype(np.int64) + side
        bounds = zip(self.offsets[index].tolist(), self.offsets[index + 1].tolist(), strict=True)
        return [self.tokens[start:stop] for start, stop in bounds]

    def check_intact(self) -> None:
        """It reads every token, so one process does it for all."""
        content = hashlib.sha256((self.folder / VALID).read_bytes() + self.tokenizer.model)
        content.update(self.tokens.data)
        if content.hexdigest() != self.manifest.content_sha256:
            raise damaged(self.folder / TOKENS, f"its checksum, with {VALID}, differs")
        expected = self.manifest.offsets_sha256
        ordered = self.offsets[0] == 0 and (self.offsets[1:] >= self.offsets[:-1]).all()
        if not ordered or (expected and file_sha256(self.folder / OFFSETS) != expected):
            raise damaged(self.folder / OFFSETS, "its checksum differs")

    def check_languages(self, src: str, tgt: str) -> None:
        if (src, tgt) != (self.manifest.src, self.manifest.tgt):
            raise NmtGruError(
                f"{self.folder} was prepared for `src` {self.manifest.src} `tgt` "
                f"{self.manifest.tgt}, not {src} to {tgt}. Prepare the other direction separately."
            )

    def check_fresh(self) -> None:
        """Refuse tokens whose text has since been edited. Text that is gone does no harm."""
        for file in self.manifest.files:
            path = Path(os.path.normpath(self.folder.resolve() / file["path"]))
            untouched = not path.is_file() or _stamp(path) == file["stamp"]
            if not untouched and file_sha256(path) != file["sha256"]:
                raise NmtGruError(
                    f"{path} has changed since {self.folder} was prepared from it. "
                    "Run `nmt-gru prepare` again."
                )


class PreparedSource(Source):
    """A prepared corpus as text, for scoring its validation pairs or mixing it into another."""

    def __init__(self, folder: Path, src: str, tgt: str) -> None:
        self.name, self.corpus = folder.resolve().name, Corpus(folder)
        self.corpus.check_languages(src, tgt)
        self.corpus.check_fresh()
        self.corpus.check_intact()

    def has_split(self, split: str) -> bool:
        return split == "validation"

    def files(self, split: str) -> list[Path]:
        return [self.corpus.folder / (TOKENS if split == "train" else VALID)]

    def pairs(self, split: str) -> Iterator[Pair]:
        corpus = self.corpus
        if split == "validation":
            yield from corpus.valid
        elif split == "train":
            for pair in np.arange(len(corpus))[:, None]:
                source, target = (corpus.sentences(pair, side)[0].tolist() for side in (0, 1))
                yield corpus.tokenizer.decode(source), corpus.tokenizer.decode(target)
        else:
            raise NmtGruError(f"{corpus.folder} has no {split} split. Use `split` validation.")


def describe_file(path: Path, folder: Path) -> dict[str, Any]:
    """What `check_fresh` needs. The path is relative, so the two can move together."""
    try:
        relative = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        relative = path.resolve().as_posix()
    return {"path": relative, "stamp": _stamp(path), "sha256": file_sha256(path)}


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
