"""Europarl's English and French, as line-aligned files that read more like everyday text.

The French is mended and given one typography, since a model imitates whatever it is shown. The
English is varied, since a model understands only what it is shown: half of the pairs get American
spelling, dates, quotation marks and currency signs.
"""

import random
import re
from pathlib import Path

import typer

from nmt_gru.corpus.sources import open_source
from nmt_gru.text.lines import ENCODING
from nmt_gru.text.normalize import normalize, normalize_source

Rules = list[tuple[re.Pattern[str], str]]


def rules(*pairs: tuple[str, str]) -> Rules:
    return [(re.compile(pattern), replacement) for pattern, replacement in pairs]


MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
SPEAKER = (
    "in writing|on behalf of|Member of the|rapporteur|author|draftsman|(?:Vice-)?[Pp]r[eé]sident"
    "|par écrit|au nom d|membre de la|auteur|vice-président"
)
# The minutes' notes of who speaks, and in which language, often stand on one side only.
NOTES = rules(
    (rf"^(?:(?:{SPEAKER})[^.]{{0,70}})?\. ?[-–] ?", ""),
    (r"\((?!EC|EU|CE|UE|UN|UK|US)[A-Z]{2}\) ?", ""),
    (r"^[-–., ]+", ""),
)
ENGLISH = NOTES + rules((r"(?<=\w)' s\b", "'s"))
FRENCH = NOTES + rules(
    (r"(?i)\b([cdjlmnst]|\w*qu|aujourd)' (?=\w)", r"\1'"),
    (r"\b(man|)(?:oe)?(uvr\w+)", r"\1œ\2"),  # the ligature is often spelt out, or lost
    (r"\b(c|ch|s|m)oe(urs?)\b", r"\1œ\2"),
    (r"\b(c|ch)(urs?)\b", r"\1œ\2"),
    (r"\b(v|b|n|)(?:oe)?((?<=v)ux?|(?<![vn])ufs?|(?<=n)uds?)\b(?<!\bvu)", r"\1œ\2"),
    (r"\boeil", "œil"),
    (r"« ?| ?»|[“”]", '"'),
    (r'(?<=[\w")])([?!:;%])(?= |$|[".,)])', r" \1"),
)
AMERICAN = rules(
    (r"(?i)\b(fav|lab|hon|behavi|neighb|endeav|rig|vig|col|harb|rum|hum|flav|arm)our", r"\1or"),
    (r"\b(\w{2,}(?:[ln]|[aeiou]r|[ai]t|[in]d|[io]m|ic|og|as))is(e[ds]?|ing|ations?)\b", r"\1iz\2"),
    (r"(?i)\b(\w*(?:prom|prem|sunr))iz", r"\1is"),  # compromise is no -ize word
    (r"(?i)\b(\w*(?:cent|met|theat|lit|fib))re(s?)\b", r"\1er\2"),
    (r"(?i)\b(defen|offen|licen)ce", r"\1se"),
    (r"(?i)\b(program)me(s?)\b", r"\1\2"),
    (r"(?i)\b(travel|cancel|label|model|fuel)l(?=ed|ing|er)", r"\1"),
    (r"\bwhilst\b", "while"),
    (r"(?<=\d) ?%|(?<= )per cent\b", " percent"),
    (r"\b(Mrs?|Ms|Dr) ", r"\1. "),
    (rf"\b(\d\d?) ({MONTH}) (\d{{4}})", r"\2 \1, \3"),
    (rf"\b(\d\d?) ({MONTH})\b", r"\2 \1"),
    (r"(?<=\d) (?=\d{3}\b)", ","),
    (r"(?<![^ (])'(\w.*?)'(?!\w)", r'"\1"'),
    (r"\bUSD (?=\d)", "$"),
)
# Europarl counts in euros, and spells them out. Each currency: its sign, and the French to match.
CURRENCIES = [
    ("€", rules()),
    ("$", rules((r"\bd'euros\b", "de dollars"), (r"\beuros\b", "dollars"))),
    ("£", rules((r"\bd'euros\b", "de livres"), (r"\beuros\b", "livres"))),
]
SUM = re.compile(r"\bEUR (?=\d)")


def apply(changes: Rules, text: str) -> str:
    for pattern, replacement in changes:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def restyle(english: str, french: str, rng: random.Random) -> tuple[str, str]:
    english, french = apply(ENGLISH, normalize_source(english)), apply(FRENCH, normalize(french))
    if rng.random() < 0.5:
        english = apply(AMERICAN, english)
    if 0 < len(SUM.findall(english)) == french.count("euros") and rng.random() < 0.8:
        sign, changes = rng.choices(CURRENCIES, weights=(2, 4, 1))[0]
        english, french = SUM.sub(sign, english), apply(changes, french)
    return english, french


def main(data: str, prefix: Path, seed: int = 1) -> None:
    """Write the training pairs of DATA to PREFIX.en and PREFIX.fr."""
    rng = random.Random(seed)
    with (
        Path(f"{prefix}.en").open("w", encoding="utf-8") as english_file,
        Path(f"{prefix}.fr").open("w", encoding="utf-8") as french_file,
    ):
        for pair in open_source(data, "en", "fr", ENCODING).pairs("train"):
            if "\ufffd" not in "".join(pair):  # a character was lost
                english, french = restyle(*pair, rng)
                print(english, file=english_file)
                print(french, file=french_file)


if __name__ == "__main__":
    typer.run(main)
