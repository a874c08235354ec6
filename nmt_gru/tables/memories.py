"""Translation memories and catalogues: TMX, XLIFF 1.2 and 2, and gettext PO."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.tables.columns import Entry, Reading
from nmt_gru.text.languages import find_language, fit
from nmt_gru.text.lines import open_bytes

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = {"bpt", "ept", "it", "ph", "ut"}  # inline elements whose content is mark-up, not text
_STAND_ALONE = {"ph", "x"}  # such as a line break
_UNTRANSLATED = {"new", "needs-translation"}


def read_tmx(path: Path, reading: Reading) -> Iterator[Entry]:
    seen, found = set[str](), False
    for unit in _elements(path, "tmx", "tu"):
        variants = unit.findall("{*}tuv")
        languages = [variant.get(_XML_LANG) or variant.get("lang", "") for variant in variants]
        seen.update(languages)
        source, target = (_closest(code, languages) for code in (reading.src, reading.tgt))
        if source is not None and target is not None and source != target:
            found = True
            texts = (_text(variants[side].find("{*}seg")) for side in (source, target))
            yield unit.sourceline, next(texts), next(texts)
    if seen and not found:
        raise _other_languages(path, seen, reading)


def _closest(code: str, languages: list[str]) -> int | None:
    """Of fr-FR and fr-CA, either will do for fr."""
    fits = [fit(code, language) for language in languages]
    return fits.index(max(fits)) if any(fits) else None


def read_xliff(path: Path, reading: Reading) -> Iterator[Entry]:
    seen, found = set[str](), False
    for unit in _elements(path, "xliff", "trans-unit", "segment"):
        source, target = unit.find("{*}source"), unit.find("{*}target")
        if source is None or target is None or target.get("state") in _UNTRANSLATED:
            continue
        stated = (
            _stated(source, "source-language", "srcLang"),
            _stated(target, "target-language", "trgLang"),
        )
        seen.update(stated)
        if step := _direction(*stated, reading):
            found = True
            texts = [_text(source), _text(target)][::step]
            yield unit.sourceline, texts[0], texts[1]
    if seen and not found:
        raise _other_languages(path, seen, reading)


def _stated(element: Any, *attributes: str) -> str:
    around = (parent.get(name) for parent in element.iterancestors() for name in attributes)
    return element.get(_XML_LANG) or next(filter(None, around), "")


def _direction(source: str, target: str, reading: Reading) -> int:
    """1 if a file's languages are those that were asked for, -1 if reversed, and otherwise 0."""
    for step in (1, -1):
        wanted = (reading.src, reading.tgt)[::step]
        sides = zip(wanted, (source, target), strict=True)
        if all(not stated or find_language(code, [stated]) == 0 for code, stated in sides):
            return step
    return 0


def read_po(path: Path, reading: Reading) -> Iterator[Entry]:
    """Entries that are translated, and neither fuzzy nor obsolete. The file names its encoding."""
    from babel.messages.pofile import PoFileError, read_po

    with open_bytes(path) as file:
        try:
            lines = (line.removeprefix(b"\xef\xbb\xbf") for line in file.read().splitlines())
            catalog = read_po(lines, abort_invalid=True)
        except (PoFileError, ValueError, LookupError) as error:
            raise NmtGruError(f"Cannot read {path} as PO: {first_line(error)}") from None
    language = catalog.locale_identifier or ""
    if not (step := _direction("", language, reading)):
        raise _other_languages(path, {language}, reading)
    for message in catalog:
        if message.id and not message.fuzzy:
            ids, strings = (
                [s] if isinstance(s, str) else s or [] for s in (message.id, message.string)
            )
            # A language of one plural form has just the one for many.
            for pair in zip(ids if len(strings) > 1 else ids[-1:], strings, strict=False):
                if pair[1]:
                    yield message.lineno or 0, pair[::step][0], pair[::step][1]


def _other_languages(path: Path, languages: set[str], reading: Reading) -> NmtGruError:
    listed = ", ".join(sorted(filter(None, languages))[:20]) or "no language"
    return NmtGruError(f"{path} has {listed}, and no pair of {reading.src} and {reading.tgt}.")


def _elements(path: Path, root: str, *names: str) -> Iterator[Any]:
    """Stream the elements of some names. No entity is expanded, and nothing is fetched."""
    from lxml import etree

    with open_bytes(path) as file:
        tags = [f"{{*}}{name}" for name in names]
        events = etree.iterparse(file, tag=tags, resolve_entities=False, no_network=True)
        try:
            for _, element in events:
                yield element
                element.clear()
                for done in (element, *element.iterancestors())[:-1]:
                    while done.getprevious() is not None:
                        del done.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise NmtGruError(f"{path} is not valid XML: {first_line(error)}") from None
        if etree.QName(events.root).localname != root:
            raise NmtGruError(f"{path} is XML, but not {root.upper()}.")


def _text(element: Any) -> str:
    """Without inline tags."""
    if element is None:
        return ""
    text = element.text or ""
    for child in element:
        name, tail = str(child.tag).rpartition("}")[2], child.tail or ""
        if isinstance(child.tag, str) and name not in _CODES:  # not so a comment's
            text += _text(child)
        if name in _STAND_ALONE and text[-1:].strip() and tail[:1].isalnum():
            text += " "
        text += tail
    return text
