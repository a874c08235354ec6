"""ICU messages, such as `{n, plural, one {# file} other {# files}}`, and their simpler kin.

A field is an atom of its sentence. Each branch of a plural or a choice is a message of its own.
"""

import re

from nmt_gru.formats.base import Job, with_wraps, written
from nmt_gru.text.segment import Role, Segment, Tag, merged

_CHOICE = re.compile(r"\{\s*[\w.]+\s*,\s*(plural|selectordinal|select)\s*,\s*(?:offset:\s*\d+)?")
_BRANCH = re.compile(r"\s*[^\s{}]+\s*\{")
_END = re.compile(r"\s*\}")
_FIELD = r"[$%]?\{(?:[^{}]++|\{[^{}]*+\})*+\}"
_OTHER_FIELD = r"\$\w+\$|\$t\([^()]*+\)|@(?:\.\w+)?:[\w.]*\w"  # of extensions, i18next and Vue
_TOKEN = re.compile(
    rf"''|'[{{}}#][^']{{0,200}}+'|{_OTHER_FIELD}|#(?:st|nd|rd|th)\b|[{{}}#]|[$%](?=\{{)"
)
_NUMERIC = re.compile(r"(?i)\W*(?:n|\w*(?:count|num|number|total)|[\w.]+\s*,\s*number\b.*)\W*")


def translate_message(text: str, job: Job, line: int, key: str) -> str:
    message = _Message(text, job, line, key)
    translation, _ = message.read(0, 0, False)
    return translation if message.has_changed else text


class _Message:
    def __init__(self, text: str, job: Job, line: int, key: str) -> None:
        self.text, self.job, self.line = text, job, line
        self.place = f"line {line}, {key}" if key else f"line {line}"
        self.has_changed = False
        self.is_icu = bool(_CHOICE.search(text)) or ("''" in text and "{" in text)

    def read(
        self, start: int, depth: int, in_plural: bool, is_one: bool = False, stem: str = ""
    ) -> tuple[str, int]:
        """The translation of the message or branch that begins here, and where it ends."""
        self.job.check_depth(depth, self.line)
        text, at, parts = self.text, start, Segment([stem])
        while (match := _TOKEN.search(text, at)) and not (depth and match[0] == "}"):
            before = text[at : match.start()]
            parts.append(before)
            found, at = match[0], match.end()
            if choice := _CHOICE.match(text, match.start()):
                # In "file{n, plural, one {} other {s}}", each branch needs the whole word.
                word = re.search(r"(?<!\w)[^\W\d]*$", before[-50:])
                parts[-1] = before.removesuffix(word[0] if word else "")
                markup, at = self.choice(choice, depth, in_plural, word[0] if word else "")
                parts.append(Tag(Role.WORD if choice[1] == "select" else Role.NUMBER, markup))
            elif field := re.compile(_FIELD).match(text, match.start()):
                is_number, at = _NUMERIC.fullmatch(field[0][:100]), field.end()
                parts.append(Tag(Role.NUMBER if is_number else Role.WORD, field[0]))
            elif found == "''":
                parts.append("'" if self.is_icu else found)
            elif found[0] == "#":
                parts.append(Tag(Role.NUMBER, found) if in_plural else found)
            else:
                parts.append(Tag(Role.WORD, found) if len(found) > 1 else found)
        if depth and not match:
            raise self.malformed()
        end = match.start() if match else len(text)
        segment = with_wraps(merged((*parts, text[at:end])))
        translate = self.job.translate_singular if is_one else self.job.translate
        translation = translate(segment, self.place)
        self.has_changed |= translation != segment
        return self.written(translation, in_plural), end

    def choice(
        self, head: re.Match[str], depth: int, in_plural: bool, stem: str
    ) -> tuple[str, int]:
        pieces, at = [head[0]], head.end()
        while branch := _BRANCH.match(self.text, at):
            is_one = head[1] == "plural" and branch[0][:-1].strip() in ("one", "=1")
            message, at = self.read(
                branch.end(), depth + 1, in_plural or head[1] != "select", is_one, stem
            )
            pieces += branch[0], message, "}"
            at += 1
        if len(pieces) == 1 or not (end := _END.match(self.text, at)):
            raise self.malformed()
        return "".join(pieces) + end[0], end.end()

    def written(self, segment: Segment, in_plural: bool) -> str:
        """In ICU, an apostrophe before a brace begins a quotation. A curly one is safe in any
        dialect, where a doubled one would show twice in some."""
        parts = list(segment)
        for index, part in enumerate(segment):
            if isinstance(part, str):
                following = written(segment[index + 1 : index + 2])[:1]
                if "''" in self.text and self.is_icu:
                    part = part.replace("'", "''")
                elif following in tuple("{#'") or (self.is_icu and not following):
                    part = re.sub(r"'$", "’", part)
                special = "[{}#]+" if in_plural else "[{}]+"
                parts[index] = re.sub(special, r"'\g<0>'", part) if self.is_icu else part
        return written(parts)

    def malformed(self) -> Exception:
        return self.job.error(self.line, f"the ICU message {self.text[:40]!r} is malformed.")
