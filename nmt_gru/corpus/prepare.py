"""From DATA to a prepared corpus.

The sources are read once. The tokeniser must see a sample of all of them before any pair can be
tokenised, so the clean text waits in a spool file. Memory holds two 64-bit fingerprints and a few
flags for each pair, and never an object.
"""

import logging
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from nmt_gru.config import DataConfig
from nmt_gru.cores import in_chunks, map_in_processes
from nmt_gru.corpus import store
from nmt_gru.corpus.clean import among, clean, describe_dropped, find_duplicates, fingerprint
from nmt_gru.corpus.encode import CorpusEncoder
from nmt_gru.corpus.source import Source
from nmt_gru.corpus.sources import open_source
from nmt_gru.corpus.survey import survey
from nmt_gru.errors import NmtGruError
from nmt_gru.files import remove_partials
from nmt_gru.progress import Progress
from nmt_gru.tables.columns import Pair
from nmt_gru.tables.records import ROWS_AT_ONCE
from nmt_gru.text.lines import ENCODING
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.text.tokenizer import Tokenizer, train_tokenizer

log = logging.getLogger(__name__)

TOKENIZER_PAIRS = 200_000
WIDER_PAIRS = 800_000  # more, for the lexicon's words
CHUNKS_ON_ONE_CORE = 20  # that take about as long as starting the other processes
HELD_OUT_PAIRS = 1000  # at most, and at most one pair in twenty
PROCESSED_SHARE = 0.2  # of a source's pairs; above it, the source looks tokenised


@dataclass(frozen=True)
class Text:
    """Which text to prepare."""

    data: Sequence[str]
    src: str
    tgt: str
    valid: Sequence[str] = ()
    weights: Sequence[float] = ()
    sample: int | None = None
    encoding: str = ENCODING

    def __post_init__(self) -> None:
        if self.src == self.tgt:
            raise NmtGruError(f"`src` and `tgt` are both {self.src}. They must name two sides.")
        if self.weights and len(self.weights) != len(self.data):
            raise NmtGruError(
                f"Give one `weight` for each `data`: {len(self.data)}, not {len(self.weights)}."
            )
        if not all(0 < weight <= 100 for weight in self.weights):
            raise NmtGruError("A `weight` must be above 0 and at most 100.")

    def open(self, names: Sequence[str]) -> list[Source]:
        return [open_source(name, self.src, self.tgt, self.encoding) for name in names]


class Preparation:
    def __init__(
        self,
        text: Text,
        config: DataConfig,
        folder: Path,
        seed: int,
        version: int = store.FORMAT_VERSION,
    ) -> None:
        """An older `version` chooses the pairs as it did then, so that its run can resume."""
        self.text, self.config, self.folder, self.version = text, config, folder, version
        self.rng = np.random.default_rng(seed)
        self.dropped: Counter[str] = Counter()
        self.train, self.valid = text.open(text.data), text.open(text.valid)
        self.files: list[dict[str, Any]] = []
        # All that decides the result, but for a given tokeniser. Files count by their content.
        self.recipe = {
            "--src": text.src,
            "--tgt": text.tgt,
            "--data": [self._identify(source, "train") for source in self.train],
            "--valid": [self._identify(source, "validation") for source in self.valid],
            "--weight": list(text.weights),
            "--sample": text.sample,
            "--encoding": text.encoding,
            "--seed": seed,
            **{f"data.{key}": value for key, value in asdict(config).items()},
        }

    def _identify(self, source: Source, split: str) -> list[str]:
        paths = source.files(split)
        if paths and split == "train" and not self.valid and source.has_split("validation"):
            paths = paths + source.files("validation")
        files = [store.describe_file(path, self.folder) for path in paths]
        self.files += files
        return [file["sha256"] for file in files] or [source.name]

    def run(self, tokenizer: Tokenizer | None = None) -> store.Corpus:
        """Write the corpus. The caller holds the lock on the folder."""
        store.check_overwritable(self.folder)
        remove_partials(self.folder, store.FILES)
        spool = self.folder / store.SPOOL
        spool.touch()  # it marks the folder as ours, and as unfinished
        try:
            valid = self._read_validation()
            fingerprints, ends = self._spool_clean_pairs(spool)
            keep = self._drop_repeats(fingerprints, valid)
            valid = valid or self._hold_out(spool, keep, fingerprints)
            del fingerprints
            if self.text.sample:
                keep = self._choose(keep, self.text.sample)
            sample = self._choose_by_weight(keep, ends, TOKENIZER_PAIRS)
            tokenizer = tokenizer or self._train_tokenizer(_read_spool(spool, sample), keep)
            log.info("Learning the lexicon.")
            wider = _read_spool(spool, self._choose(keep & ~sample, WIDER_PAIRS))
            lexicon = survey(_read_spool(spool, sample), tokenizer, wider)
            manifest = self._manifest(keep, ends, tokenizer)
            chunks = _tokenize(spool, keep, tokenizer)
            store.write_store(self.folder, manifest, tokenizer, lexicon, valid, chunks)
        finally:
            spool.write_bytes(b"")  # frees the disk, but still marks the folder as unfinished
        spool.unlink()
        corpus = store.Corpus(self.folder)
        _report(corpus)
        return corpus

    def _read_validation(self) -> list[Pair]:
        sources = self.valid or [source for source in self.train if source.has_split("validation")]
        pairs = [pair for source in sources for pair in source.pairs("validation")]
        if self.valid and not pairs:
            raise NmtGruError("`valid` holds no pairs.")
        return pairs

    def _spool_clean_pairs(self, spool: Path) -> tuple[np.ndarray, list[int]]:
        """The clean pairs' fingerprints [pairs, 2], and where each source's pairs end."""
        fingerprints, ends = array("Q"), []
        work = partial(clean, config=self.config)
        with spool.open("wb") as file, Progress("Reading") as bar:
            for data in self.train:
                chunks, processed = in_chunks(data.pairs("train"), ROWS_AT_ONCE), 0
                for cleaned in map_in_processes(work, chunks, alone=CHUNKS_ON_ONE_CORE):
                    file.write(cleaned.text)
                    fingerprints += cleaned.fingerprints
                    self.dropped += cleaned.dropped
                    processed += cleaned.processed
                    bar.update(0, f"{len(fingerprints) // 2:,} pairs, from {data.name}")
                ends.append(len(fingerprints) // 2)
                if processed > PROCESSED_SHARE * (ends[-1] - ([0, *ends])[-2]):
                    log.warning(
                        "%s looks tokenised or escaped, as in `l&apos; ami .`, and the model would "
                        "write so too. Give it the text as people write it.",
                        data.name,
                    )
        return np.frombuffer(fingerprints, np.uint64).reshape(-1, 2), ends

    def _drop_repeats(self, fingerprints: np.ndarray, valid: list[Pair]) -> np.ndarray:
        keep = np.ones(len(fingerprints), bool)
        self._drop(keep, self._leaks(fingerprints, valid), "also in validation")
        if self.version > 1:
            tests = (s.pairs("test") for s in self.train if s.has_split("test"))
            self._drop(keep, self._leaks(fingerprints, chain(*tests)), "also in test")
        self._drop(keep, find_duplicates(fingerprints[:, 0]), "duplicate")
        if keep.sum() < (1 if valid else 2):
            raise NmtGruError(
                f"Too few pairs to train on: {keep.sum()} kept, {describe_dropped(self.dropped)}. "
                "Check that the data has text in both languages."
            )
        return keep

    def _leaks(self, fingerprints: np.ndarray, pairs: Iterable[Pair]) -> np.ndarray:
        """A mask of the pairs that have one of these sources, in whatever translation."""
        if self.version == 1:  # which dropped only the very same pair
            same = (fingerprint(normalize_source(s), normalize(t)) for s, t in pairs)
            return among(fingerprints[:, 0], same)
        return among(fingerprints[:, 1], (fingerprint(normalize_source(s)) for s, _ in pairs))

    def _drop(self, keep: np.ndarray, mask: np.ndarray, reason: str) -> None:
        self.dropped[reason] += int((keep & mask).sum())
        keep &= ~mask

    def _choose(self, keep: np.ndarray, count: int) -> np.ndarray:
        """A mask of `count` of the kept pairs, from across the whole corpus."""
        chosen, of_kept = np.zeros_like(keep), np.arange(keep.sum()) < count
        self.rng.shuffle(of_kept)
        chosen[keep] = of_kept
        return chosen

    def _choose_by_weight(self, keep: np.ndarray, ends: list[int], count: int) -> np.ndarray:
        """As `_choose`, but with as much of each source as training will see of it."""
        if len(set(self.text.weights)) < 2 or keep.sum() <= count:
            return self._choose(keep, count)
        # Weighted sampling without replacement (Efraimidis and Spirakis 2006).
        keys = self.rng.standard_exponential(len(keep), np.float32)
        for part, weight in zip(np.split(keys, ends[:-1]), self.text.weights, strict=True):
            part /= weight
        keys[~keep] = np.inf
        return keys < np.partition(keys, count)[count]

    def _hold_out(self, spool: Path, keep: np.ndarray, fingerprints: np.ndarray) -> list[Pair]:
        held = self._choose(keep, min(HELD_OUT_PAIRS, math.ceil(keep.sum() / 20)))
        keep &= ~held
        log.info("No validation set was given, so %d pairs are held out of train.", held.sum())
        sentences = _read_spool(spool, held)
        pairs = list(zip(sentences, sentences, strict=True))
        self._drop(keep, self._leaks(fingerprints, pairs), "also in validation")
        if not keep.any():
            raise NmtGruError("Too few pairs to train on: they all have the held-out sources.")
        return pairs

    def _train_tokenizer(self, sample: Iterator[str], keep: np.ndarray) -> Tokenizer:
        wanted = self.config.vocab_size or suitable_vocabulary(int(keep.sum()))
        log.info("Learning a vocabulary of %s pieces.", f"{wanted:,}")
        tokenizer = train_tokenizer(sample, wanted, may_grow=not self.config.vocab_size)
        if len(tokenizer) != wanted:
            log.info("This text calls for %s pieces instead.", f"{len(tokenizer):,}")
        return tokenizer

    def _manifest(self, keep: np.ndarray, ends: list[int], tokenizer: Tokenizer) -> store.Manifest:
        weights = self.text.weights or [1.0] * len(self.train)
        parts = zip(self.train, np.split(keep, ends[:-1]), weights, strict=True)
        return store.Manifest(
            src=self.text.src,
            tgt=self.text.tgt,
            sources=[{"name": s.name, "pairs": int(k.sum()), "weight": w} for s, k, w in parts],
            dropped=dict(+self.dropped),
            recipe=self.recipe,
            files=self.files,
            tokenizer_sha256=tokenizer.checksum,
        )


def suitable_vocabulary(pairs: int) -> int:
    """A piece must occur often enough to be learnt, and each one slows the output layer."""
    return 4000 if pairs < 20_000 else 8000 if pairs < 4_000_000 else 16_000


def _read_spool(spool: Path, mask: np.ndarray) -> Iterator[str]:
    """The sentences of the chosen pairs: source, target, source..."""
    with spool.open("rb") as file:
        for line in compress(file, mask.data):
            yield from line[:-1].decode().split("\t")


def _tokenize(spool: Path, keep: np.ndarray, tokenizer: Tokenizer) -> Iterator[list[bytes]]:
    encoder = CorpusEncoder(tokenizer)
    sentences, done, total = _read_spool(spool, keep), 0, int(keep.sum())
    with Progress("Tokenising", total) as bar:
        for chunk in in_chunks(sentences, 2 * ROWS_AT_ONCE):
            yield encoder.encode(chunk)
            done += len(chunk) // 2
            bar.update(done, f"{done:,} of {total:,} pairs")


def _report(corpus: store.Corpus) -> None:
    manifest = corpus.manifest
    log.info("%s training pairs kept, %s.", f"{len(corpus):,}", describe_dropped(manifest.dropped))
    log.info("%s validation pairs, %s pieces.", f"{len(corpus.valid):,}", len(corpus.tokenizer))
    start = 0
    for source in manifest.sources:  # a few pairs of each, so that swapped sides are seen
        log.info(
            "%s: %s pairs, weight %g", source["name"], f"{source['pairs']:,}", source["weight"]
        )
        if source["pairs"]:
            for pair in np.unique(start + source["pairs"] * np.array([1, 3, 5]) // 6)[:, None]:
                for side, language in enumerate((manifest.src, manifest.tgt)):
                    text = corpus.tokenizer.decode(corpus.sentences(pair, side)[0].tolist())
                    log.info("  %s: %s", language, text if len(text) < 90 else text[:87] + "...")
        start += source["pairs"]
