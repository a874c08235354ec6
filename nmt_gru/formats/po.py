"""gettext catalogues. polib reads the entries, and each empty one is filled where it stands."""

import gettext
import re
from collections.abc import Iterator
from functools import partial

import polib
from babel.core import UnknownLocaleError
from babel.messages.plurals import get_plural

from nmt_gru.errors import NmtGruError
from nmt_gru.formats.base import Job, Lines, spliced
from nmt_gru.formats.po_message import translate_message
from nmt_gru.text.languages import base_language, language_tag

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_LINE = re.compile(rf"\s*(?:#.*|(?:msg(?:ctxt|id_plural|id|str(?:\[\d+\])?)\s*)?{_STRING}\s*)?")
_STRINGS = rf"(?:\s*+{_STRING})++"
_ENTRY = re.compile(
    rf"^(?P<comments>(?:[ \t]*+(?:#(?!~).*+)?\n)*+)(?:[ \t]*(?:msgctxt{_STRINGS}\s*+)?"
    rf"msgid(?P<id>{_STRINGS})\s*+(?:msgid_plural{_STRINGS}\s*+)?"
    rf"(?P<strings>msgstr(?:\[\d+\])?{_STRINGS}(?:\s*+msgstr\[\d+\]{_STRINGS})*+))?",
    re.MULTILINE,
)
_HEADER = re.compile(r'\s*msgid ?""\s*msgstr')
_RARE_ESCAPE = re.compile(r'(?<!\\)(?:\\\\)*\\[^\\"ntrvbf]')  # polib would double its backslash


def convert(text: str, job: Job) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if newline == "\r\n":
        text = text.replace("\r\n", "\n")
    catalog = _parsed(text, job)
    entries, lines = [entry for entry in catalog if not entry.obsolete], Lines(text)
    header, places = _places(text)
    if len(places) != len(entries):
        known = {lines(match.start("id")) for match in (*places, header) if match}
        starts = (lines(match.end()) for match in re.finditer(r"(?m)^[ \t]*msgid\b", text))
        raise job.error(next((n for n in starts if n not in known), 1), "an entry is incomplete.")
    fields = _header_fields(catalog, entries, job)
    rule = re.match(r"\s*nplurals\s*=\s*(\d+)\s*;\s*plural\s*=([^;]+)", fields["Plural-Forms"])
    try:
        count, singular = (min(int(rule[1]), 10), gettext.c2py(rule[2])(1)) if rule else (2, 0)
    except (ValueError, ZeroDivisionError):
        raise job.error(
            lines(header.end()) if header else 1, "Plural-Forms is malformed."
        ) from None

    def changes() -> Iterator[tuple[int, int, str]]:
        if header:
            yield *header.span("strings"), _with_fields(header["strings"], fields)
        for entry, match in zip(entries, places, strict=True):
            is_odd = _RARE_ESCAPE.search(text, match.end("comments"), match.end())
            if _is_translated(entry) or entry.msgid in ("", "translator-credits") or is_odd:
                continue
            place = f"line {lines(match.start('id'))}"
            many = translate_message(
                entry.msgid_plural, entry.flags, partial(job.translate, place=place)
            )
            translate = job.translate_singular if many else job.translate
            one = translate_message(entry.msgid, entry.flags, partial(translate, place=place))
            forms = [one if form == singular and count > 1 else many for form in range(count)]
            strings = [f"msgstr[{form}] {_quoted(t)}" for form, t in enumerate(forms)]
            yield *match.span("comments"), _fuzzy(match["comments"], entry.flags)
            yield *match.span("strings"), "\n".join(strings) if many else f"msgstr {_quoted(one)}"

    new_header = "" if header else 'msgid ""\n' + _with_fields('msgstr ""', fields) + "\n\n"
    return (new_header + spliced(text, changes())).replace("\n", newline)


def _places(text: str) -> tuple[re.Match[str] | None, list[re.Match[str]]]:
    """Where the header stands, and each other entry."""
    header, places = None, []
    for match in _ENTRY.finditer(text):
        if not header and _HEADER.match(text, match.end("comments"), match.end()):
            header = match
        elif match["id"]:
            places.append(match)
    return header, places


def _parsed(text: str, job: Job) -> polib.POFile:
    for number, line in enumerate(text.split("\n"), 1):
        if not _LINE.fullmatch(line):  # polib would accept a string that lacks its end
            raise job.error(number, "this is not valid PO.")
    # polib would open a text that names a file, and end a line at any of these characters.
    safe = "\n" + re.sub("[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]", " ", text)
    try:
        return polib.pofile(re.sub(r"(?m)^([ \t]*msg[\w\[\]]+)\"", r'\1 "', safe), encoding="utf-8")
    except OSError as error:
        found = re.search(r"line (\d+)", str(error))
        raise job.error(int(found[1]) - 1 if found else 1, "this is not valid PO.") from None


def _is_translated(entry: polib.POEntry) -> bool:
    return bool(entry.msgstr or any(entry.msgstr_plural.values()))


def _header_fields(catalog: polib.POFile, entries: list[polib.POEntry], job: Job) -> dict[str, str]:
    language, rule = (catalog.metadata.get(name, "") for name in ("Language", "Plural-Forms"))
    is_ours = base_language(re.split("[@.]", language)[0]) == base_language(job.tgt)
    is_begun = any(map(_is_translated, entries))
    if language and language != "LANGUAGE" and not is_ours and is_begun:
        raise NmtGruError(
            f"{job.name} holds translations into {language}, and the model writes {job.tgt}. "
            "Translate its template, the .pot file."
        )
    if not (re.match(r"\s*nplurals\s*=\s*[1-9]", rule) and (is_ours or is_begun)):
        rule = _plural_forms(base_language(job.tgt))
    return {
        "Language": language if is_ours else language_tag(job.tgt).replace("-", "_"),
        "Plural-Forms": rule,
        "Content-Type": "text/plain; charset=UTF-8",
    }


def _plural_forms(language: str) -> str:
    try:
        rule = get_plural(language)
    except (UnknownLocaleError, ValueError):
        rule = get_plural("en")
    # CLDR gives Romance languages a form for millions, which gettext's own table does not.
    if rule.num_plurals == 3 and "1000000" in rule.plural_expr:
        zero_is_plural = gettext.c2py(rule.plural_expr)(0)
        return f"nplurals=2; plural=(n {'!=' if zero_is_plural else '>'} 1);"
    return rule.plural_forms


def _with_fields(header: str, fields: dict[str, str]) -> str:
    for name, value in fields.items():
        # A value may be wrapped over several strings.
        pattern = rf'(?:(?<=")|(?<=\\n)){name}:((?:[^"\\]|"\s*")*)(?=\\n|"$)'
        if not (old := re.search(pattern, header)):
            ended = header.endswith(('\\n"', 'msgstr ""'))
            header = (header if ended else header[:-1] + '\\n"') + f'\n"{name}: {value}\\n"'
        elif re.sub(r'"\s*"', "", old[1]).strip().lower() != value.lower():
            header = spliced(header, [(*old.span(1), " " + polib.escape(value))])
    return header


def _fuzzy(comments: str, flags: list[str]) -> str:
    if "fuzzy" in flags:
        return comments
    if flags:
        return re.sub(r"(?m)^[ \t]*#,", "#, fuzzy,", comments, count=1)
    previous = re.search(r"(?m)^#\|", comments)
    at = previous.start() if previous else len(comments)
    return comments[:at] + "#, fuzzy\n" + comments[at:]


def _quoted(text: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    return "\n".join(
        f'"{polib.escape(line)}"' for line in ([text] if len(lines) < 2 else ["", *lines])
    )
