"""JSON, as apps keep their strings in it. Only string values change, each where it stands."""

import json
import re
from collections.abc import Iterator

from nmt_gru.formats.base import Job, Lines, spliced
from nmt_gru.formats.icu import translate_message

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[][{}]')
_FOR_TRANSLATORS = re.compile(r"[@$].*")  # keys of ARB and JSON Schema
# A colour, a locale, or a name such as fontSize, dark.css or MAX_SIZE.
_IDENTIFIER = re.compile(
    r"#\w+|[a-z]{2}[-_][A-Z]{2}|[a-z]+[A-Z]\w*|\w+(?:[._:]\w[\w-]*)+|true|false|null"
)
# Under these keys, one word in lower case is for the program.
_NAMING = {"id", "key", "type", "icon", "class", "color", "slug", "lang", "locale", "href", "url"}


def convert(text: str, job: Job) -> str:
    lines, depth = Lines(text), 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        job.check_depth(depth, lines(token.start()))
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise job.error(error.lineno, f"this is not valid JSON ({error.msg}).") from None
    only_ascii = text.isascii() and bool(re.search(r"\\u(?!00[0-7])", text))
    is_extension = '"message"' in text and '"content"' in text  # a browser's messages.json

    def changes() -> Iterator[tuple[int, int, str]]:
        keys = [""]  # one for each open object or array
        for token in _TOKEN.finditer(text):
            if not token[1]:
                keys = [*keys, ""] if token[0] in "[{" else keys[:-1]
            elif token[2]:
                keys[-1] = json.loads(token[1])
            elif not any(map(_FOR_TRANSLATORS.fullmatch, keys)) and not (
                is_extension and "placeholders" in keys
            ):
                old = json.loads(token[1])
                is_name = keys[-1] in _NAMING and old.islower() and " " not in old
                if not (is_name or _IDENTIFIER.fullmatch(old[:200])):
                    new = translate_message(
                        old, job, lines(token.start()), ".".join(filter(None, keys))
                    )
                    if new != old:
                        yield *token.span(), json.dumps(new, ensure_ascii=only_ascii)

    return spliced(text, changes())
