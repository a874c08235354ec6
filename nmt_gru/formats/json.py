"""JSON, as apps keep their strings in it. Only string values change, each where it stands."""

import json
import re
from collections.abc import Iterator

from nmt_gru.formats.base import Job, Lines, spliced
from nmt_gru.formats.icu import translate_message

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[][{}]')
# Keys whose values are for programs or for translators: of ARB, JSON Schema and browser extensions.
_NOT_SHOWN = re.compile(r"[@$].*|placeholders")
# A colour, a locale, or a name such as fontSize, dark-mode.css or MAX_SIZE.
_IDENTIFIER = re.compile(
    r"#\w+|[a-z]{2}[-_][A-Z]{2}|[a-z]+[A-Z]\w*|\w+(?:[._/:]\w[\w-]*)+|true|false|null"
)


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

    def changes() -> Iterator[tuple[int, int, str]]:
        keys = [""]  # one for each open object or array
        for token in _TOKEN.finditer(text):
            if not token[1]:
                keys = [*keys, ""] if token[0] in "[{" else keys[:-1]
            elif token[2]:
                keys[-1] = json.loads(token[1])
            elif not any(map(_NOT_SHOWN.fullmatch, keys)):
                old = json.loads(token[1])
                if not _IDENTIFIER.fullmatch(old[:200]):
                    new = translate_message(
                        old, job, lines(token.start()), ".".join(filter(None, keys))
                    )
                    if new != old:
                        yield *token.span(), json.dumps(new, ensure_ascii=only_ascii)

    return spliced(text, changes())
