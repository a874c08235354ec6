"""Finding the spans of a line that must come out as they went in.

A line becomes a list of parts: text for the model, and spans. Each finder looks only at the text
that those before it have left. Every pattern takes linear time, since a line may be very long.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby

import regex

from nmt_gru.text.lexicon import WORD, Lexicon
from nmt_gru.text.normalize import normalize_source
from nmt_gru.text.placeholders import MASK, Kind


@dataclass(frozen=True)
class Span:
    text: str  # what the translation gets
    kind: Kind = Kind.WORD
    keeps_order: bool = False  # among others like it, as a field without a name must
    cuts: bool = False  # what stands on each side of it is translated by itself
    source: str = field(default="", compare=False)  # what the text had


Parts = list[str | Span]
Found = Iterator[tuple[int, int, Span]]  # start, end, and what stands for that stretch
Finder = Callable[[str], Iterable[tuple[int, int, str | Span]]]

# In plain text, a segment's atoms are characters from Unicode's two planes for private use.
ATOM_CODES = {Kind.WORD: range(0xF0000, 0xFFFFE), Kind.NUMBER: range(0x100000, 0x10FFFE)}
ATOM = re.compile("([\U000f0000-\U0010fffd])")

_NOT_URL = r"\s<>\"“”«»`\u3000-\u303f\uff00-\uff65"
_EMOTICON = (
    r"(?:(?<![^\s.!?])(?:[:;=]['-]?[()DPpO|*3]{1,3}|:-?/|[xX]D|</?3|¯\\_\(ツ\)_/¯|\\o/"
    r"|\(?[\^>oO*T;-][_.]{1,3}[\^<oO*T;-]\)?|\^\^)|(?<=[a-z]):-?[)(])(?![^\s.,!?])"
)
_HEX = "[0-9A-Fa-f]"
_IPV6 = (
    rf"(?<![\w:])(?=[\w:]{{0,30}}::|(?:\w{{1,4}}:){{3}})(?:{_HEX}{{0,4}}:){{2,7}}"
    rf"(?:{_HEX}{{1,4}}|(?<=\w::))(?:/[0-9]+|%\w+)?(?!\w)"
)
_MAC = rf"(?<![\w-]){_HEX}{{2}}(?:-{_HEX}{{2}}){{5}}(?!\w)"
_TIMESTAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]+[0-9](?:\.[0-9]+)?(?:Z|[+-][0-9:]+[0-9])?"
_MARKUP = re.compile(
    rf"""
      (?P<code> ``.{{1,2000}}?`` | `[^`]{{1,2000}}` | <(?P<name>code|kbd)>.{{1,2000}}?</(?P=name)>
        | <(?:\w+://|[\w.+-]{{1,64}}@)[^\s<>]{{1,2000}}> )
    | (?P<tag> </?\w[\w:.-]{{0,50}}(?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>]){{0,2000}}+)?/?>(?<![0-9]\s>)
        | <!--.{{0,2000}}?--> | &\#?\w{{2,8}}; | \\[nt] | \*\*+ | ~~
        | !?\[(?=[^][]{{1,500}}\]\() | \]\((?:[^()]|\([^()]{{0,200}}\)){{1,2000}}+\)
        | \x1b\[[0-9;:?]{{0,50}}[A-Za-z] | \x1b\][^\x07\x1b]{{0,2000}}(?:\x07|\x1b\\)
        | \[\^?[0-9]{{1,3}}(?:[,–-]\ ?[0-9]{{1,3}}){{0,20}}\] | {_EMOTICON}
        | \[/\w*\] | \[(?P<bb>\w+)(?:=[^][]{{0,500}})?\](?=.{{0,2000}}?\[/(?P=bb)\]) )
    | (?P<url> (?<![A-Za-z0-9])(?:[A-Za-z]{{2,10}}://|(?i:www\.|mailto:))[^{_NOT_URL}]+
        | (?<![\w@./-])(?:[A-Za-z0-9-]++\.)++[a-z]{{2,10}}(?::[0-9]+)?(?:/|\?\w+=)[^{_NOT_URL}]* )
    | (?P<machine> {_IPV6} | {_MAC} | {_TIMESTAMP} )
    | (?P<email> (?<![\w.%+-])[\w.%+-]++(?:'[\w.%+-]++)?@[\w-]++(?:\.[\w-]++)+ )
    | (?P<positional> <%s> | \{{(?:[:!][^{{}}]{{1,50}})?\}}
        | (?<![0-9%])%[-+\#0]?[0-9]*(?:\.[0-9]+)?(?:l{{0,2}}[diufxXeEg]|[src@]) )
    | (?P<field> [$%\#]?\{{(?:[^{{}}]|\{{[^{{}}]{{0,200}}\}}){{1,200}}+\}}
        | %(?:\(\w+\)|[0-9]+\$)[-+\#0-9.]*[a-zA-Z@] | %[A-Z_]+% | %[1-9](?![0-9])
        | \$[A-Za-z_]\w+ | (?<![\w@\#&])[@\#][^\W\d]\w+ | (?<![\w-])--[a-z][\w-]+(?:=[\w-]+)?
        | (?<![^\s("']):[A-Za-z_]\w++(?::(?!\w))? | (?<![\w:])\w++(?:::\w++)++
        | (?<![\w.])[A-Za-z_][\w.]*+\(\) )
    """,
    re.VERBOSE,
)
_EMOJI = regex.compile(
    r"(?:(?:[\p{Extended_Pictographic}\p{Regional_Indicator}]|[0-9#*]\ufe0f?\u20e3)"
    r"[\p{Grapheme_Extend}\p{Emoji_Modifier}\u200d]*+)++"
)


def protect(parts: Parts, find: Finder) -> Parts:
    result: Parts = []
    for part in parts:
        if isinstance(part, str):
            done = 0
            for start, end, span in find(part):
                if isinstance(span, Span):
                    span = Span(span.text, span.kind, span.keeps_order, span.cuts, part[start:end])
                elif _among_capitals(part, start, end):
                    span = span.upper()
                result += part[done:start], span
                done = end
            part = part[done:]
        result.append(part)
    # Text that was rewritten joins its neighbours, for the next finder to see it in context.
    runs = groupby(filter(None, result), key=type)
    return [
        part for kind, run in runs for part in (["".join(map(str, run))] if kind is str else run)
    ]


def _among_capitals(text: str, start: int, end: int) -> bool:
    """What is spelt out must not make a sentence in capitals look like one full of acronyms."""
    around = f"{text[max(0, start - 40) : start]} {text[end : end + 40]}"
    return around.isupper() and len(WORD.findall(around)) > 1


def unmasked(masked: str, waiting: Iterator[Span]) -> Parts:
    """Each mask becomes the next span."""
    parts = (next(waiting) if i % 2 else piece for i, piece in enumerate(MASK.split(masked)))
    return [part for part in parts if part]


def atoms(text: str) -> Found:
    """With any angle brackets around them, which a model would drop."""
    for match in () if text.isascii() else re.finditer(f"<{ATOM.pattern}>|{ATOM.pattern}", text):
        kind = Kind.WORD if ord(max(match[0])) in ATOM_CODES[Kind.WORD] else Kind.NUMBER
        yield match.start(), match.end(), Span(match[0], kind)


def markup(text: str) -> Found:
    """Inline code, addresses and format fields; and as marks, tags, colour codes and emoticons."""
    position = 0
    while match := _MARKUP.search(text, position):
        found = _without_closing_punctuation(match[0]) if match["url"] else match[0]
        position = match.start() + len(found)
        kind = Kind.MARK if match["tag"] else Kind.WORD
        if match["positional"] and found[-1] in "diuf":
            kind = Kind.NUMBER
        yield match.start(), position, Span(found, kind, keeps_order=bool(match["positional"]))


def _without_closing_punctuation(url: str) -> str:
    """A bracket belongs to an address only if it opened inside it."""
    end, unopened = len(url), {b: url.count(b) - url.count(a) for a, b in ("()", "[]", "{}")}
    while url[end - 1] in ".,;:!?'’*…" or unopened.get(url[end - 1], 0) > 0:
        end -= 1
        unopened[url[end]] = unopened.get(url[end], 0) - 1
    return url[:end]


def emoji(text: str) -> Found:
    for match in () if text.isascii() else _EMOJI.finditer(text):
        yield match.start(), match.end(), Span(match[0], Kind.MARK)


def foreign(text: str, lexicon: Lexicon) -> Found:
    """Words and symbols with a character that the model has not seen."""
    if text.isascii():
        return
    alphabet, latin, units = _alphabet(lexicon.alphabet), *_foreign_patterns()
    if alphabet.issuperset(text):
        return

    def unseen() -> Found:
        for match in units.finditer(text):
            plain = normalize_source(match[0])
            if not all(c in alphabet or c.lower() in alphabet for c in plain):
                kind = Kind.WORD if plain[0].isalnum() else Kind.MARK
                # Decomposed accents must not change a translation.
                yield (
                    match.start(),
                    match.end(),
                    Span(plain if latin.match(plain) else match[0], kind),
                )

    yield from joined(text, unseen(), re.compile(r"[\W_]{0,3}"))


@cache
def _alphabet(seen: str) -> frozenset[str]:
    return frozenset(seen).union(map(chr, range(128)))


@cache
def _foreign_patterns() -> tuple[regex.Pattern, regex.Pattern]:
    # Scripts without case often have no spaces either, so those go character by character.
    return regex.compile(r"\p{Latin}"), regex.compile(r"\p{LC}[\p{LC}\p{M}\xad]*|(?=[^\0-\x7f])\X")


def joined(text: str, found: Iterable[tuple[int, int, Span]], joint: re.Pattern) -> Found:
    """Make one span of those that have only a `joint` between them."""
    runs: list[tuple[int, list[str], list[Kind]]] = []
    ends: list[int] = []
    for start, end, span in found:
        if not (ends and joint.fullmatch(text, ends[-1], start)):
            runs.append((start, [], []))
            ends.append(start)
        runs[-1][1].append(text[ends[-1] : start] + span.text)
        runs[-1][2].append(span.kind)
        ends[-1] = end
    for (start, texts, kinds), end in zip(runs, ends, strict=True):
        yield start, end, Span("".join(texts), min(kinds))
