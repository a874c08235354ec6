"""What a translation must keep of the things that the model is left to see.

A model writes better around a number, a name or a bracket that it can see, and mostly copies it.
So it gets one try. What it has lost is then hidden from it, as a span, and it tries again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nmt_gru.document.names import names_in_sight
from nmt_gru.document.numbers import in_target
from nmt_gru.document.sentence import Sentence
from nmt_gru.document.spans import Span
from nmt_gru.text.languages import base_language
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.placeholders import MASK, MASKS, Kind
from nmt_gru.text.quantities import compare, find_quantities

# Each kind of bracket: what opens it, and what closes it. A straight quote may do either.
_BRACKETS = [("(（", ")）"), ("[【", "]】"), ("{", "}"), ('"«“„「', '"»”“」')]
_ANY_BRACKET = re.compile("[" + re.escape("".join(a + b for a, b in _BRACKETS)) + "]")
_SEPARATOR = re.compile(r" [/&•·>] | ?\| ?|(?<=\w)/(?=[^\W\d])")
_SECOND_SIGN = re.compile(
    rf"([$€£][0-9{MASKS}]+(?=%)|[0-9{MASKS}] ?[$€£%]) ?[$€£%](?![0-9{MASKS}])"
)
SHORT_LIST = 6  # words


class Fact(NamedTuple):
    start: int  # in the sentence's text
    end: int
    span: Span  # what takes its place


class Verdict(NamedTuple):
    lost: list[Fact]
    invented: list[str]  # numbers that the source does not have


@dataclass(frozen=True)
class FactChecker:
    src: str
    tgt: str
    lexicon: Lexicon

    def check(self, sentence: Sentence, translation: str) -> Verdict:
        """`translation` still has its masks. Against an empty one, every fact counts as lost."""
        text = sentence.text
        lost, invented = compare(find_quantities(text, self.src), translation, self.tgt)
        facts = []
        for quantity in lost:
            masked = MASK.match(quantity.number)
            if not masked or quantity.unit or quantity.power:  # or the search has kept it
                number = sentence.unmask(quantity.number) if masked else None
                span = Span(in_target(quantity, self.src, self.tgt, number), Kind.NUMBER)
                facts.append(Fact(quantity.start, quantity.end, span))
        for name in names_in_sight(text, self.lexicon):
            if name[0].lower() not in translation.lower():
                kept = sentence.capitals.apply(name[0]) if sentence.capitals else name[0]
                facts.append(Fact(*name.span(), Span(kept)))
        facts += _lost_brackets(text, translation, self.tgt)
        facts += _lost_separators(text, translation)
        return Verdict(facts, [q.number for q in invented if not MASK.match(q.number)])


class _Pairing(NamedTuple):
    pairs: list[tuple[int, int]]
    unopened: list[int]
    unclosed: list[int]


def _pair_up(text: str, opening: str, closing: str) -> _Pairing:
    found = _Pairing([], [], [])
    for match in _ANY_BRACKET.finditer(text):
        at, opens, closes = match.start(), match[0] in opening, match[0] in closing
        if opens and closes:
            opens = text[at - 1 : at] in " ([{-—:" and text[at + 1 : at + 2].strip() != ""
        if opens:
            found.unclosed.append(at)
        elif closes and found.unclosed:
            found.pairs.append((found.unclosed.pop(), at))
        elif closes:
            found.unopened.append(at)
    return found


def _lost_brackets(text: str, translation: str, tgt: str) -> Iterator[Fact]:
    """A quotation may run over several sentences, so a lone bracket must stay a lone one."""
    for opening, closing in _BRACKETS if _ANY_BRACKET.search(text) else ():
        had, has = (_pair_up(side, opening, closing) for side in (text, translation))
        if len(has.pairs) >= len(had.pairs) and [*map(len, has[1:])] == [*map(len, had[1:])]:
            continue
        ends = [(at, 0) for at in (*(a for a, _ in had.pairs), *had.unclosed)]
        ends += [(at, 1) for at in (*(b for _, b in had.pairs), *had.unopened)]
        for at, side in ends:
            inches = at in had.unopened and text[at - 1 : at].isdigit()
            mark = _quotes(tgt)[side] if text[at] == '"' and not inches else text[at]
            yield Fact(at, at + 1, Span(mark, Kind.MARK))


def without_stray_brackets(text: str, translation: str) -> str:
    """The translation without the unpaired brackets of a kind that its source has only in pairs."""
    for opening, closing in _BRACKETS if _ANY_BRACKET.search(translation) else ():
        had, has = (_pair_up(side, opening, closing) for side in (text, translation))
        strays = has.unopened + has.unclosed
        if strays and not (had.unopened or had.unclosed):
            rest = "".join(char for at, char in enumerate(translation) if at not in strays)
            translation = (
                " ".join(rest.split()).replace(" .", ".").replace(" ,", ",") or translation
            )
    return translation


def without_stray_signs(text: str, translation: str) -> str:
    """A model may give one number two signs, as in "10 $ $" and "€30%"."""
    return translation if _SECOND_SIGN.search(text) else _SECOND_SIGN.sub(r"\1", translation)


def _quotes(language: str) -> tuple[str, str]:
    """Babel has no CLDR data for these, so other languages keep the straight ones."""
    marks = {"fr": ("« ", " »"), "de": ("„", "“"), "ru": ("«", "»"), "es": ("«", "»")}
    return marks.get(base_language(language), ('"', '"'))


def _lost_separators(text: str, translation: str) -> Iterator[Fact]:
    separators = [match for match in _SEPARATOR.finditer(text) if _divides_items(match)]
    signs = {match[0].strip() for match in separators}
    if all(_count_items(translation, sign) == _count_items(text, sign) for sign in signs):
        return
    # A list is translated item by item. A lone & in a long sentence is put back like a tag.
    is_list = len(separators) > 1 or text.count(" ") < SHORT_LIST
    for match in separators:
        start, end = match.span() if is_list else _without_spaces(match)
        yield Fact(start, end, Span(text[start:end], Kind.MARK, cuts=is_list))


def _divides_items(match: re.Match[str]) -> bool:
    """One slash inside a word is rather a "per" or an "or"."""
    if match[0] != "/":
        return True
    text = match.string
    word = text[text.rfind(" ", 0, match.start()) + 1 :].partition(" ")[0]
    return word.count("/") > 1


def _count_items(text: str, sign: str) -> tuple[int, int]:
    items = text.split(sign)
    return len(items), sum(bool(re.search(rf"\w|{MASK.pattern}", item)) for item in items)


def _without_spaces(match: re.Match[str]) -> tuple[int, int]:
    start = match.start() + match[0].startswith(" ")
    return start, start + 1
