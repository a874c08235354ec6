"""The training text of the shipped models: each group of sources as two line-aligned files.

recipe_en_fr.sh gives each group its weight.
"""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from style import everyday_english, needless_tu, restyle, restyle_into_english

from nmt_gru.corpus.sources import open_source
from nmt_gru.document.casing import in_title_case, ordinary_case
from nmt_gru.tables.columns import Pair
from nmt_gru.text.lexicon import WORD, Lexicon
from nmt_gru.text.lines import ENCODING, read_lines
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.text.quantities import same_quantities

# The files of varied/train, by how their names begin.
VARIED = {
    "everyday": ("chat", "news", "prices", "questions", "stories", "wiki-geneval", "health-tico",
                 "health-dialogue", "health-flatten", "sw-chromium", "sw-django"),
    "modern": ("articles", "gov-canada-blogs", "health-emea", "wiki-science", "games", "sw-gnome",
               "sw-mozilla", "dict-gatitos", "terms"),
    "technical": ("sw-libreoffice", "sw-python", "gov-canada-infobase", "law", "everyday-massive",
                  "food", "jobs"),
    "novels": ("books",),
}  # fmt: skip
EUROPARL_PAIRS = 300_000
COMMON_WORDS = 9000
MAX_WORDS = 60
# French characters for each English one. Novels are freely translated, and must fit closely.
RATIOS = defaultdict(lambda: (0.7, 1.9), novels=(0.9, 1.35), europarl=(0.85, 1.5))


def read_pairs(path: Path) -> list[Pair]:
    rows = (line.split("\t") for line in read_lines(path))
    return normalized((row[0], row[1]) for row in rows if row[:2] != ["en", "fr"])


def normalized(pairs: Iterable[Pair]) -> list[Pair]:
    both = ((normalize_source(english), normalize(french)) for english, french in pairs)
    return [pair for pair in both if all(pair) and "\ufffd" not in "".join(pair)]


def count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in WORD.findall(text))


def most_ordinary(pairs: list[Pair], everyday: Counter[str], count: int) -> list[Pair]:
    """The pairs whose English words are most like everyday ones (Moore and Lewis 2010)."""
    own = count_words(english for english, _ in pairs[::5])
    scale = own.total() / everyday.total()
    merits = {w: math.log((everyday[w] * scale + 1) / (own[w] + 1)) for w in own | everyday}

    def merit(pair: Pair) -> float:
        words = WORD.findall(pair[0])
        return sum(merits.get(word, 0) for word in words) / (len(words) + 2)

    return sorted(pairs, key=merit, reverse=True)[:count]


def usual_senses(
    entries: list[Pair], text: list[Pair], english: Counter[str], french: Counter[str]
) -> Iterator[Pair]:
    """For each word of a dictionary that everyday English uses, its one likeliest sense.

    That is the sense which most often stands beside it in `text`, or else the commonest word.
    """
    senses = defaultdict(list)
    for word, sense in entries:
        if all(english[part] for part in WORD.findall(word)) and WORD.search(sense):
            senses[word].append(sense)
    examples = defaultdict(list)
    for source, target in text:
        for word in set(WORD.findall(source.lower())):
            examples[word].append(target)
    for word, choices in senses.items():
        seen = examples[word.removeprefix("to ").lower()]
        beside = " ".join(seen[:: 1 + len(seen) // 200]).lower()

        def merit(sense: str, beside: str = beside, verb: bool = word[:3] == "to ") -> tuple:
            stem = sense[:-2] if verb and len(sense) > 5 else sense
            found = re.findall(rf"\b{re.escape(stem.lower())}" + ("" if verb else r"s?\b"), beside)
            return len(found), min(french[part] for part in WORD.findall(sense))

        best = max(choices, key=merit) if len(choices) > 1 else choices[0]
        yield word, best
        if word.startswith("to ") and word[3:] not in senses:  # as on a button
            yield word[3:], best


def commonest_english(pairs: Iterable[Pair], english: Counter[str]) -> Iterator[Pair]:
    """For each French entry, the commonest of the English ones that give it."""
    choices = defaultdict(list)
    for source, target in pairs:
        choices[target].append(source)
    for target, sources in choices.items():
        rarest = [
            min(map(english.__getitem__, WORD.findall(s.lower())), default=0) for s in sources
        ]
        yield sources[rarest.index(max(rarest))], target


def as_labels(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Each entry as it is and with a capital, which makes other pieces."""
    for english, french in pairs:
        yield english, french
        if english[0].islower() and len(english.split()) < 4 and not english.startswith("to "):
            yield english[0].upper() + english[1:], french


def is_literal(english: str, french: str, ratios: tuple[float, float]) -> bool:
    """Whether the French has the size, brackets, quotation marks and quantities of the English."""
    slack = 12
    return (
        english.count(" ") < MAX_WORDS
        and ratios[0] * len(english) - slack <= len(french) <= ratios[1] * len(english) + slack
        and all(english.count(mark) == french.count(mark) for mark in "()[]|")
        and english.count('"') <= french.count("«") + french.count("»")
        and not re.search(r"\w·\w|\w\(e\)", french)  # inclusive spellings, in some sources only
        and ("«" not in french or bool(re.search("[\"']", english)))
        and same_quantities(english, french, "en", "fr")
    )


def main(
    corpora: Path,
    out: Path,
    word_list: Annotated[Path, typer.Option(help="French words, one a line.")],
    distilled: Annotated[
        list[Path] | None, typer.Option(help="More pairs from a teacher, by `nmt-gru distill`.")
    ] = None,
    own: Annotated[list[Path] | None, typer.Option(help="The same, from en-fr.")] = None,
    clauses: Annotated[list[Path] | None, typer.Option(help="The same, of clauses.")] = None,
    back: Annotated[list[Path] | None, typer.Option(help="Back-translated pairs.")] = None,
    more: Annotated[list[Path] | None, typer.Option(help="Further pairs from en-fr.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Write just this group.")] = None,
    into_english: Annotated[bool, typer.Option(help="For fr-en, with French sources.")] = False,
) -> None:
    """Write OUT/GROUP.en and OUT/GROUP.fr for each group."""
    files = sorted((corpora / "varied/train").glob("*.tsv.xz"))
    groups = {
        name: [pair for file in files if file.name.startswith(starts) for pair in read_pairs(file)]
        for name, starts in VARIED.items()
    }
    groups["tatoeba"] = read_pairs(corpora / "tatoeba/train.en-fr.tsv.gz")
    human = [pair for pairs in groups.values() for pair in pairs]
    french = count_words(target.lower() for _, target in human)
    french.update(read_lines(word_list))
    untaught = read_lines(corpora / "monolingual/untaught.tsv.xz")
    english = count_words(line.partition("\t")[0] for line in untaught)
    english.update(count_words(source for source, _ in groups["everyday"] + groups["modern"]))
    lexicon = Lexicon([word for word, _ in english.most_common()], "", True, np.zeros(1))
    entries = read_pairs(corpora / "varied/train/dict-wiktionary.tsv.xz")
    verbs = {word[3:] for word, _ in entries if word.startswith("to ")} - {"like", "well", "last"}

    def in_real_words(source: str, target: str) -> bool:
        """A teacher that lacks a word invents one, or leaves it in English."""
        words = (word for word in WORD.findall(target) if len(word) > 3)
        return all(w.lower() in french or (w[0].isupper() and w in source) for w in words)

    def europarl(count: int | None) -> Iterator[Pair]:
        pairs = open_source(str(corpora / "wmt14-europarl"), "en", "fr", ENCODING).pairs("train")
        short = [pair for pair in pairs if not count or 3 < pair[0].count(" ") < 45]
        rng = random.Random(1)
        for pair in normalized(most_ordinary(short, english, count) if count else short):
            yield everyday_english(*pair, rng, american=0 if into_english else 0.5)

    basic = read_pairs(corpora / "varied/train/dict-gatitos.tsv.xz")
    senses = cache(lambda: list(usual_senses(entries + basic, human, english, french)))

    def labels() -> Iterator[Pair]:
        """Short texts made of common words, which training sees often. Where software has one, its
        translation comes before the dictionary's."""
        common = {word.lower() for word, _ in english.most_common(COMMON_WORDS)}
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for file in files:
            for source, target in read_pairs(file) if file.name.startswith("sw-") else ():
                votes[source][target] += 1 + file.name.startswith(("sw-chromium", "sw-mozilla"))
        chosen = dict(as_labels(senses())) | {s: t.most_common(1)[0][0] for s, t in votes.items()}
        for source, target in chosen.items():
            words = source.lower().split()
            if len(words) < 3 and common.issuperset(words):
                yield source, target

    def for_target(pairs: Callable[[], Iterable[Pair]]) -> Iterator[Pair]:
        yield from commonest_english(pairs(), english) if into_english else pairs()

    def dictionary() -> Iterator[Pair]:
        yield from as_labels(for_target(senses))

    def from_teachers(paths: list[Path] | None, real_words: bool = False) -> Iterator[Pair]:
        for path in paths or ():
            pairs = normalized(open_source(str(path), "en", "fr", ENCODING).pairs("train"))
            yield from (pair for pair in pairs if not real_words or in_real_words(*pair))

    sources: dict[str, Iterable[Pair]] = {
        **groups,
        "labels": for_target(labels),
        "dictionary": dictionary(),
        "taught": read_pairs(corpora / "taught/t5-base.tsv.xz"),
        "distilled": from_teachers(distilled, real_words=not into_english),
        "own": from_teachers(own, real_words=True),
        "back": from_teachers(back),
        "more": from_teachers(more, real_words=not into_english),
        "clauses": from_teachers(clauses, real_words=True),
        "europarl": europarl(EUROPARL_PAIRS),
        "parliament": europarl(None),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name in only or sources:
        kept, total = [], 0
        for source, target in filter(all, sources[name]):
            total += 1
            if source[-1] != "." and in_title_case(source, lexicon):  # as `translate` reads it
                source = _keeping_names(source, ordinary_case(source, "en", lexicon), target)
            if into_english and min(len(source), len(target)) < 2:
                continue
            source, target = (restyle_into_english if into_english else restyle)(source, target)
            ratios = (0, 9) if name in ("labels", "dictionary") else RATIOS[name]
            if is_literal(source, target, ratios) and (
                into_english or not needless_tu(source, target, verbs, french)
            ):
                kept.append((source, target))
        for side, language in enumerate(("en", "fr")):
            text = "".join(pair[side] + "\n" for pair in kept)
            (out / f"{name}.{language}").write_text(text, encoding="utf-8")
        print(f"{name}: {len(kept):,} of {total:,} pairs", flush=True)


def _keeping_names(title: str, ordinary: str, french: str) -> str:
    pairs = zip(title.split(" "), ordinary.split(" "), strict=True)
    return " ".join(old if old in french else new for old, new in pairs)


if __name__ == "__main__":
    typer.run(main)
