"""A user's own terms, and finding them in a text: whole words, the longest term first."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nmt_gru.document.codes import codes
from nmt_gru.document.plurals import plural, singulars
from nmt_gru.document.spans import Found, Span
from nmt_gru.errors import NmtGruError
from nmt_gru.files import user_path
from nmt_gru.tables.columns import Reading
from nmt_gru.tables.readers import read_table
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.normalize import normalize_source
from nmt_gru.text.words import word_or_sign

log = logging.getLogger(__name__)

MAX_TERMS = 500_000
MAX_TERM_CHARACTERS = 1000
MAX_FILE_BYTES = 100_000_000

Words = tuple[str, ...]


class Entry(NamedTuple):
    words: Words
    target: str  # empty to keep the term as the text has it
    line: int


class Glossary:
    def __init__(
        self, rows: Iterable[tuple[int, str, str]], name: object, src: str, tgt: str
    ) -> None:
        """`rows` are (line number, source term, target term)."""
        self.src, self.tgt = src, tgt
        self.entries: dict[Words, list[Entry]] = {}  # by their words in lower case
        self.lengths: dict[str, set[int]] = {}  # in words, of the terms that a word begins
        for count, (line, source, target) in enumerate(rows):
            where = f"{name}, line {line}"
            if count == MAX_TERMS:
                raise NmtGruError(f"{name} has over {MAX_TERMS:,} terms. Keep those that you need.")
            if max(len(source), len(target)) > MAX_TERM_CHARACTERS:
                raise NmtGruError(f"{where}: a term is over {MAX_TERM_CHARACTERS:,} characters.")
            if not _words(source):  # a term to keep, in a table that was made for the other way
                source, target = target, ""
            words = tuple(word for _, _, word in _words(source))
            target = " ".join(target.split()) if not target.isprintable() else target.strip()
            if words:
                self._add(Entry(words, target, line), source.strip(), name)

    def _add(self, entry: Entry, source: str, name: object) -> None:
        key = tuple(map(str.lower, entry.words))
        rivals = self.entries.setdefault(key, [])
        for rival in rivals:
            targets = rival.target or source, entry.target or source
            if rival.words == entry.words and targets[0] != targets[1]:
                raise NmtGruError(
                    f"{name}, lines {rival.line} and {entry.line}: {source!r} is given as both "
                    f"{targets[0]!r} and {targets[1]!r}. Keep one of them."
                )
        if all(rival.words != entry.words for rival in rivals):
            rivals.append(entry)
        self.lengths.setdefault(key[0], set()).add(len(key))

    def find(self, text: str, lexicon: Lexicon) -> Found:
        units = _words(text)
        words = tuple(word for _, _, word in units)
        forms = [(word, *singulars(word, self.src)) for word in map(str.lower, words)]
        matches = [
            (first, first + length, entry)
            for first in range(len(words))
            for length in {n for form in forms[first] for n in self.lengths.get(form, ())}
            if first + length <= len(words)
            and (entry := self._entry_for(words[first : first + length]))
            and not _is_shouted_word(entry, text, lexicon)
        ]
        # A term is no match inside a file name or a code, though it may be a whole one.
        inside = {at for a, b, _ in (codes(text) if matches else ()) for at in range(a + 1, b)}
        taken, found = bytearray(len(words)), []
        for first, stop, entry in sorted(matches, key=lambda m: -len(" ".join(m[2].words))):
            start, end = units[first][0], units[stop - 1][1]
            if not any(taken[first:stop]) and inside.isdisjoint((start, end)):
                taken[first:stop] = b"\1" * (stop - first)
                found.append((start, end, Span(entry.target or text[start:end])))
        return iter(sorted(found, key=lambda match: match[0]))

    def _entry_for(self, written: Words) -> Entry | None:
        """The term as it is written, or else the one of which that is the plural."""
        if entry := _best_fit(self.entries.get(tuple(map(str.lower, written)), []), written):
            return entry
        for last in singulars(written[-1], self.src):
            words = (*written[:-1], last)
            if entry := _best_fit(self.entries.get(tuple(map(str.lower, words)), []), words):
                return entry._replace(target=entry.target and plural(entry.target, self.tgt))
        return None


def _is_shouted_word(entry: Entry, text: str, lexicon: Lexicon) -> bool:
    """As US is in PLEASE HELP US, where its capitals say nothing."""
    word, *more = entry.words
    also_a_word = word.isupper() and not more and word.lower() in lexicon.source_ranks
    return also_a_word and text.isupper() and text.strip() != word


def load_glossary(
    terms: str | Path | Mapping[str, str | None], src: str, tgt: str, encoding: str
) -> Glossary:
    if isinstance(terms, Mapping):
        return Glossary(_rows_of(terms), "The glossary", src, tgt)
    path = user_path(terms)
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise NmtGruError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB, too large for a glossary.")
    table = read_table(path, Reading(src, tgt, encoding, terms=True))
    rows = list(islice(table, MAX_TERMS + 1))
    if not rows:
        log.warning("The glossary %s holds no terms.", path)
    elif not rows[0][2].strip() and any(row[2] for row in rows):
        log.warning(
            "%s, line %d: %r has no target, so it is kept as it is. If it is a title, put a header "
            "row below it.",
            path,
            *rows[0][:2],
        )
    return Glossary(rows, path, src, tgt)


def _rows_of(terms: Mapping[str, str | None]) -> Iterator[tuple[int, str, str]]:
    for number, (source, target) in enumerate(terms.items(), 1):
        if target is None or target != target:  # a data frame gives NaN for an empty cell
            target = ""
        if not (isinstance(source, str) and isinstance(target, str)):
            raise NmtGruError(f"The glossary maps {source!r} to {target!r}. Terms must be text.")
        yield number, source, target


def _best_fit(rivals: list[Entry], written: Words) -> Entry | None:
    """A capital in a term must be in the text too: `Apple` is not `apple`, but may be `APPLE`."""

    def fits(entry: Entry) -> bool:
        pairs = zip(entry.words, written, strict=True)
        return all(term == word or term.islower() or term.upper() == word for term, word in pairs)

    return max(filter(fits, rivals), key=lambda entry: entry.words == written, default=None)


def _words(text: str) -> list[tuple[int, int, str]]:
    """The start, end and normal form of each word, and of each other character that shows."""
    units = ((*match.span(), match[0]) for match in word_or_sign().finditer(text))
    if text.isascii() and text.isprintable():
        return list(units)
    return [(start, end, plain) for start, end, word in units if (plain := normalize_source(word))]
