"""The shape of a text: indents, list and heading markers, columns, sentences and paragraphs."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import sentencex

from nmt_gru.document.abbreviations import goes_on_after
from nmt_gru.errors import NmtGruError
from nmt_gru.text.languages import base_language
from nmt_gru.text.lines import MAX_LINE_CHARACTERS
from nmt_gru.text.placeholders import MASKS

_MARKER = r"\#{1,6}|[-*+•◦‣▪·–—]|>+|\(?(?:[0-9]{1,3}|[a-z]|[ivx]{2,4})[.)]|[A-Z]\)|\([A-Z]\)"
_MARKER += r"|[0-9]{1,2}(?:\.[0-9]{1,2})+(?:\.|(?=[ \t]+[A-Z](?!illion)[a-z]{2}))|\[[ xX]\]"
_PREFIX = re.compile(rf"[ \t\xa0\u3000]*+(?:(?:{_MARKER})[ \t\xa0]++|```.*|~~~.*)*+")
_COLUMN_GAP = re.compile(r"((?<! ) *+(?:\t|(?<!\S)\|(?!\S))[ \t]*+)")
_BAR = re.compile(r"((?<! ) *+(?<!\\)\| *+)")
# "[Door closes] Nobody is at home."
_ASIDE = re.compile(r"(?:\[[^][]{1,200}\]|\([^()]{1,200}\)) (?=[A-Z])")
_SENTENCE_GAP = re.compile(f"[{MASKS}]* |(?<= )|(?<=[。！？])")
_MAY_BREAK = re.compile(r"[^\w ,'-].")
SPLIT_AT_ONCE = 20_000  # characters; the splitter's time grows with the square of the length


def split_margins(line: str) -> tuple[str, str, str]:
    """The indent with any markers, the text, and the white space after it."""
    prefix = _PREFIX.match(line)
    assert prefix  # it may be empty
    text = line[prefix.end() :].rstrip(" \t")
    return prefix[0], text, line[prefix.end() + len(text) :]


def split_columns(text: str) -> list[str]:
    """Cells at the even places, and the tabs or bars between them at the odd ones."""
    if text.startswith("|") and text.endswith("|") and "\t" not in text:
        return _BAR.split(text)
    return _COLUMN_GAP.split(text) if "\t" in text or "|" in text else [text]


def split_sentences(text: str, language: str) -> list[str]:
    """Only the splitter's positions are used, so it can neither lose nor change a character."""
    if not _MAY_BREAK.search(text):
        return [text]
    start = aside.end() if (aside := _ASIDE.match(text)) else 0
    cuts = sorted({0, start})
    while start < len(text):
        sentences = sentencex.segment(base_language(language), text[start : start + SPLIT_AT_ONCE])
        for end in accumulate(map(len, sentences[:-1]), initial=start):
            # A closing tag stays with its sentence, and "file.Name" is not two of them.
            if end > max(start, cuts[-1]) and (gap := _sentence_gap(text, end)) < len(text):
                cuts += [] if goes_on_after(text, gap) else [gap]
        last = start + SPLIT_AT_ONCE >= len(text)
        start = cuts[-1] if cuts[-1] > start and not last else start + SPLIT_AT_ONCE
    return [text[a:b].strip() for a, b in pairwise((*cuts, len(text))) if text[a:b].strip()]


def _sentence_gap(text: str, end: int) -> int:
    if text[end - 1 : end] == " ":
        return end
    gap = _SENTENCE_GAP.match(text, end)
    return gap.end() if gap else len(text)


def unwrapped(groups: Iterable[list[str]]) -> Iterator[list[str]]:
    """Each hard-wrapped paragraph or list item as one line."""
    paragraph: list[str] = []
    size, ending = 0, ""
    for lines in groups:
        ready = []
        for line in lines:
            prefix, text, _ = split_margins(line.removesuffix("\r"))
            alone = not any(map(str.isalnum, text)) or "#" in prefix or text.startswith("|")
            quoted = paragraph and prefix.strip(" ").startswith(">") and not prefix.strip("> ")
            goes_on = not prefix.strip() or (quoted and paragraph[0].startswith(prefix))
            if paragraph and (alone or not goes_on):
                ready.append(" ".join(paragraph) + ending)
                paragraph, size = [], 0
            if alone:
                ready.append(line)
            else:
                paragraph.append(text if paragraph else prefix + text)
                size, ending = size + len(text), "\r" * line.endswith("\r")
            if size > MAX_LINE_CHARACTERS:
                raise NmtGruError(
                    f"A paragraph is over {MAX_LINE_CHARACTERS:,} characters. "
                    "Put blank lines between paragraphs, or leave out `unwrap`."
                )
        if ready:
            yield ready
    if paragraph:
        yield [" ".join(paragraph) + ending]
