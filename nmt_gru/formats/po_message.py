"""One gettext message: its printf fields and its access key."""

import re
from collections.abc import Callable

from nmt_gru.formats.base import with_wraps, written
from nmt_gru.text.segment import Role, Segment, Tag, in_source_order, merged

# The flags of messages with printf's fields. In the first kind, a field may give its number.
_NUMBERING_LANGUAGES = "c", "objc", "php", "perl", "awk", "tcl", "java-printf", "javascript"
_NUMBERED = {f"{name}-format" for name in _NUMBERING_LANGUAGES}
_PRINTF_FLAGS = _NUMBERED | {f"{name}-format" for name in ("python", "ruby", "lua", "go", "boost")}
_PRINTF = re.compile(
    r"(%(?:%|(?:\d+\$|\([^()]{0,100}\))?[-+ #0'I]{0,5}"
    r"(?:\*(?:\d+\$)?|\d*)(?:\.(?:\*(?:\d+\$)?|\d*))?"
    r"(?:<\w+>|(?:hh|ll|[hlLqjzt])?[a-zA-Z@])))"
)
_ACCESS_KEY = re.compile(
    r"(?<![^ ])(?:[_&](?=[A-Za-z][a-z]*\b(?!;))|[A-Z][a-z]*[_&](?=[a-z]+\b(?!;)))"
)


def translate_message(text: str, flags: list[str], translate: Callable[[Segment], Segment]) -> str:
    is_printf, is_java = bool(_PRINTF_FLAGS.intersection(flags)), "java-format" in flags
    may_have_key = len(text) < 60 and text.count("_") + text.count("&") == 1
    key = _ACCESS_KEY.search(text) if may_have_key else None
    plain = text[: key.end() - 1] + text[key.end() :] if key else text
    parts: Segment = []
    for index, piece in enumerate(_PRINTF.split(plain) if is_printf else [plain]):
        if piece == "%%" or not index % 2:
            parts.append("%" if index % 2 else piece.replace("''", "'") if is_java else piece)
        else:
            parts.append(Tag(Role.NUMBER if piece[-1] in "diufg>" else Role.WORD, piece))
    segment = with_wraps(merged(parts))
    if (translation := translate(segment)) == segment:
        return text
    translation = _with_right_arguments(segment, translation, bool(_NUMBERED.intersection(flags)))
    if key:
        translation = _with_access_key(translation, text[key.end() - 1 : key.end() + 1])
    special = "%" if is_printf else "'" if is_java else ""
    return written(translation, lambda part: part.replace(special, 2 * special))


def _with_right_arguments(source: Segment, translation: Segment, may_number: bool) -> Segment:
    """printf takes its arguments in order. Fields that have moved get their numbers, as in %2$s,
    or where the language has none, they swap back."""
    tags = (part for part in source if isinstance(part, Tag))
    fields = [tag for tag in tags if re.match(r"%(?!\d+\$|\(|m)", tag.markup)]
    in_order = in_source_order(translation, fields)
    if in_order == translation or not may_number or any("*" in tag.markup for tag in fields):
        return in_order
    numbered = {tag: Tag(tag.role, f"%{n}${tag.markup[1:]}") for n, tag in enumerate(fields, 1)}
    return [numbered.get(part, part) if isinstance(part, Tag) else part for part in translation]


def _with_access_key(segment: Segment, key: str) -> Segment:
    """`key` is as "_S". It goes on the same letter, or else on the first."""
    for pattern in (f"(?i){key[1]}", "[A-Za-z]"):
        for index, part in enumerate(segment):
            if isinstance(part, str) and (match := re.search(rf"{pattern}(?![^<{{]*[>}}])", part)):
                marked = part[: match.start()] + key[0] + part[match.start() :]
                return [*segment[:index], marked, *segment[index + 1 :]]
    return segment
