"""One style for the French of every corpus, and more variety for the English.

A model imitates whatever French it is shown, and understands only the English that it is shown.
"""

import random
import re
from collections.abc import Container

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
ENGLISH = rules((r"(?<=\w)' s\b", "'s"), ("…", "..."))
FRENCH = rules(
    ("[‘’]", "'"),
    ("…", "..."),
    (r"(?i)\b([cdjlmnst]|\w*qu|aujourd)' (?=\w)", r"\1'"),
    (r"\b(man|)(?:oe)?(uvr\w+)", r"\1œ\2"),  # the ligature is often spelt out, or lost
    (r"\b(c|ch|s|m)oe(urs?)\b", r"\1œ\2"),
    (r"\b(c|ch)(urs?)\b", r"\1œ\2"),
    (r"\b(v|b|n|)(?:oe)?((?<=v)ux?|(?<![vn])ufs?|(?<=n)uds?)\b(?<!\bvu)", r"\1œ\2"),
    (r"\boeil", "œil"),
)
TYPOGRAPHY = rules(
    (r"^A (?!et |est |ou )(?=[a-zéè])", "À "),
    (r"\bE(?=tat|glise|cri|cout|vit|tudi|lect|quip|tap|dit|chec|cole|nergie|conom|gypt|tant)", "É"),
    (r"\bE(?=tes\b|tre\b)", "Ê"),
    (r"\bCa\b", "Ça"),
    (r"« ?| ?»|[“”]", '"'),
    (r'(?<![^ (\[\'])" ?(?=.)', "« "),
    (r' ?"', " »"),
    (r"(?<=[\w»)])([?!:;%])(?= |$|[?!.,)])", r" \1"),
    (r"(?<=\d)([$€£])", r" \1"),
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
    (r"\b(Mrs?|Ms|Dr) ", r"\1. "),
    (rf"\b(\d\d?) ({MONTH}) (\d{{4}})", r"\2 \1, \3"),
    (rf"\b(\d\d?) ({MONTH})\b", r"\2 \1"),
    (r"(?<=\d) (?=\d{3}\b)", ","),
    (r"(?<![^ (])'(\w.*?)'(?!\w)", r'"\1"'),
    (r"\bUSD (?=\d)", "$"),
)
PERCENT = rules((r"(?<=\d) ?%|(?<= )per cent\b", " percent"))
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


def everyday_english(
    english: str, french: str, rng: random.Random, american: float
) -> tuple[str, str]:
    """For Europarl: currency signs, and for a share of the pairs American spelling and dates."""
    english, french = apply(NOTES, english), apply(NOTES, french)
    if rng.random() < american:
        english = apply(AMERICAN + PERCENT, english)
    if 0 < len(SUM.findall(english)) == french.count("euros") and rng.random() < 0.8:
        sign, changes = rng.choices(CURRENCIES, weights=(2, 4, 1))[0]
        english, french = SUM.sub(sign, english), apply(changes, french)
    return english, french


STOP = re.compile(r" ?[.!?;:,]*$")


def restyle(english: str, french: str) -> tuple[str, str]:
    """French typography, and the first capital and the last stop that the English has."""
    english, french = apply(ENGLISH, english), apply(FRENCH + TYPOGRAPHY, french)
    stop = english[len(english.rstrip(".!?;:,")) :]
    if french[-1] not in "»)" and english[-1] not in "\"')" and not french.endswith("etc."):
        french = STOP.sub("", french) + (" " if stop[:1] in tuple("!?;:") else "") + stop
    if english[0].isupper():
        french = french[:1].upper() + french[1:]
    elif english[0].islower() and french[1:2].islower() and french.split()[0] not in english:
        french = french[0].lower() + french[1:]
    return english, french


def restyle_into_english(english: str, french: str) -> tuple[str, str]:
    """American spelling and one style of date. The French, as the source, stays varied."""
    _, restyled = restyle(english, french)
    # Half of it, chosen by its length, has the typography that its author gave it.
    same_ends = (restyled[0], restyled[-1]) == (french[0], french[-1])
    french = apply(FRENCH, french) if same_ends and len(french) % 2 else restyled
    return apply(ENGLISH + AMERICAN, english), french


FAMILIAR_ENGLISH = re.compile(
    r"(?i)\b(mom|mommy|mum|mummy|dad|daddy|honey|darling|sweetheart|sweetie|dude|bro|buddy|mate"
    r"|ya|gonna|wanna|gotta|lol|love you|miss you|kiss|shut up|idiot|damn|fuck\w*|shit)\b"
)
TU = re.compile(r"(?i)(?<!\bs'est )\b(tu|te|toi|ta|tes|tiennes?)\b|\bt'|(?<!\b[ldu][eun] )\bton\b")
COMMAND = re.compile(
    r"(?i)(?:(?:please|just|now|don't|do not|never|always|oh|so),? )*(\w+)\b(?! of)"
)
FRENCH_VERB = re.compile(
    r"(?i)(?:(?:ne|alors|maintenant|oh|me|le|la|les|lui|y|en),? |[nml]')*(\w+)"
)
IRREGULAR = frozenset(
    {"fais", "dis", "va", "vas", "sois", "aie", "prends", "apprends", "viens", "reviens", "tiens"}
    | {"bois", "écris", "vois", "crois", "éteins", "appelle", "essaie", "envoie", "renvoie", "lève"}
    | {"jette", "achète", "enlève", "amène", "rappelle", "nettoie", "crée", "rend", "met", "fait"}
)


def needless_tu(english: str, french: str, verbs: Container[str], words: Container[str]) -> bool:
    """Whether the French says tu, though the English is not plainly familiar.

    `verbs` are English infinitives, and `words` are French words.
    """
    if FAMILIAR_ENGLISH.search(english):
        return False
    if TU.search(french):
        return True
    command, first = COMMAND.match(english), FRENCH_VERB.match(french)
    if not (command and first and command[1].lower() in verbs and " " in english):
        return False
    verb = first[1].lower()
    plurals = [verb + "z"] if verb.endswith("e") else []
    if verb.endswith("s") and not verb.endswith(("ons", "es", "ous")):
        plurals = [verb[:-1] + ending for ending in ("ez", "tez", "sez", "ssez", "vez", "mez")]
    return verb in IRREGULAR or (len(verb) > 2 and any(plural in words for plural in plurals))
