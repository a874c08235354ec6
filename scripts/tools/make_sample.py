"""Write the synthetic English-French sample in data/sample, from a small grammar.

To get it right, a model must learn gender, agreement, elision, negation and adjective order.
"""

import random
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "data" / "sample"
SPLITS = {"train": 4000, "valid": 100, "test": 200}

# English, French, feminine?
BEINGS = [
    ("cat", "chat", False),
    ("dog", "chien", False),
    ("rabbit", "lapin", False),
    ("elephant", "éléphant", False),
    ("cow", "vache", True),
    ("goat", "chèvre", True),
    ("frog", "grenouille", True),
    ("bee", "abeille", True),
]
THINGS = [
    ("book", "livre", False),
    ("garden", "jardin", False),
    ("tree", "arbre", False),
    ("house", "maison", True),
    ("apple", "pomme", True),
    ("car", "voiture", True),
]
# English, masculine, feminine, before the noun?
ADJECTIVES = [
    ("small", "petit", "petite", True),
    ("big", "grand", "grande", True),
    ("pretty", "joli", "jolie", True),
    ("black", "noir", "noire", False),
    ("white", "blanc", "blanche", False),
    ("green", "vert", "verte", False),
]
VERBS = [
    ("like", "aime"),
    ("find", "trouve"),
    ("draw", "dessine"),
    ("hide", "cache"),
    ("admire", "admire"),
]


def elide(word: str, following: str) -> str:
    return f"{word[:-1]}'{following}" if following[0] in "aeéiou" else f"{word} {following}"


def noun_phrase(rng: random.Random, nouns: list[tuple[str, str, bool]]) -> tuple[str, str, bool]:
    """English, French, and whether it is plural."""
    english, french, feminine = rng.choice(nouns)
    plural = rng.random() < 0.4
    ending = "s" * plural
    english, french = english + ending, french + ending
    if rng.random() < 0.6:
        adjective, *forms, before = rng.choice(ADJECTIVES)
        form = f"{forms[feminine]}{ending}"
        english = f"{adjective} {english}"
        french = f"{form} {french}" if before else f"{french} {form}"
    french = f"les {french}" if plural else elide("la" if feminine else "le", french)
    return f"the {english}", french, plural


def sentence(rng: random.Random) -> tuple[str, str]:
    subject, sujet, plural = noun_phrase(rng, BEINGS)
    thing, chose, _ = noun_phrase(rng, BEINGS + THINGS)
    verb, verbe = rng.choice(VERBS)
    verbe += "nt" * plural
    if rng.random() < 0.3:
        verb, verbe = f"{'do' if plural else 'does'} not {verb}", f"{elide('ne', verbe)} pas"
    elif not plural:
        verb += "s"
    return f"{subject} {verb} {thing}.".capitalize(), f"{sujet} {verbe} {chose}.".capitalize()


def main() -> None:
    rng = random.Random(1)
    pairs: dict[str, str] = {}  # no sentence twice, so none is in two splits
    while len(pairs) < sum(SPLITS.values()):
        pairs.setdefault(*sentence(rng))
    remaining = iter(pairs.items())
    for split, count in SPLITS.items():
        sides = zip(*(next(remaining) for _ in range(count)), strict=True)
        for language, lines in zip(("en", "fr"), sides, strict=True):
            (FOLDER / f"{split}.{language}").write_bytes(("\n".join(lines) + "\n").encode())


if __name__ == "__main__":
    main()
