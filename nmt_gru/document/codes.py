"""Product codes, identifiers, paths and file names, which must come out byte for byte."""

import re

from nmt_gru.document.spans import Found, Span
from nmt_gru.text.lexicon import Lexicon

_LETTER = r"[0-9A-Z_a-zÀ-ÖØ-öø-\u052f\u1e00-\u1fff]"  # Latin, Greek or Cyrillic
_START = r"(?<![^\s(\"'])(?:~?/\.?|\.\.?/\.?|[A-Z]:\\|\*?\.(?=[A-Za-z]))"
_WITH_SIGN = r"(?<!\w)(?:[A-Z](?:\+\+|#)|[A-Z]++&[A-Z]++)"  # C++, AT&T
_TOKEN = re.compile(rf"{_WITH_SIGN}|(?:{_START})?{_LETTER}++(?:(?:[-.]|[/\\]\.?){_LETTER}++)*+")
_MAY_HOLD_CODE = re.compile(r"[0-9_/\\+#&]|\.[A-Za-z]")
_CODE = re.compile(
    r"[_\\+#&]|^[~/.*]|[A-Za-z]/?[0-9]|[A-Z]-[0-9]|[0-9]-?[A-Z]|[a-z]-[0-9]{5}|[0-9]k$"
)
_NOT_CODE = re.compile(r"[0-9]+(?:ST|ND|RD|TH|S|AM|PM)|\w(?:\.\w)+")  # nor "e.g" and "U.S"
_ADJECTIVE = re.compile(r"(?<=[0-9A-Z])(?:-[a-z]{4,})+$")  # as in COVID-19-related
_EXTENSION = re.compile(r"\.([A-Za-z][A-Za-z0-9]{0,9})(?:/|$)")
# In capitals, only these are told from a full stop that lacks its space.
_EXTENSIONS = re.compile(
    "AVI|BAT|BIN|BMP|COM|CSS|CSV|DAT|DLL|DOCX?|EXE|GIF|GZ|HTML?|INI|ISO|JPE?G|JS|JSON|LOG|MD|MOV|MP[34]"
    "|NET|OD[ST]|ORG|PDF|PNG|PPTX?|PY|RTF|SQL|SVG|SYS|TAR|TIFF?|TXT|WAV|XLSX?|XML|YA?ML|ZIP"
)
_FOLDERS = {"src", "bin", "lib", "usr", "var", "tmp", "dev", "docs", "dist", "app", "api", "origin"}


def codes(text: str, lexicon: Lexicon | None = None) -> Found:
    for match in _TOKEN.finditer(text) if _MAY_HOLD_CODE.search(text) else ():
        token = match[0]
        if token.isalpha() or token.isdigit():
            continue
        if len(token) < 200:
            token = _ADJECTIVE.sub("", token)
        is_code = _CODE.search(token) or _is_file(token) or _is_path(token, lexicon)
        if is_code and not _NOT_CODE.fullmatch(token):
            yield match.start(), match.start() + len(token), Span(token)


def _is_file(token: str) -> bool:
    """Or a web address without its scheme."""
    extensions = _EXTENSION.findall(token)
    return any(e.islower() or _EXTENSIONS.fullmatch(e) for e in extensions)


def _is_path(token: str, lexicon: Lexicon | None) -> bool:
    """As src/main is, and his/her and mg/day are not."""
    parts = token.split("/")
    if len(parts) < 2 or not all(part[0].isalpha() for part in parts):
        return False
    words = [word for word in re.findall(r"[^\W\d_]{3,}", token) if word.islower()]
    return parts[0] in _FOLDERS or bool(lexicon and not all(map(lexicon.usual_case, words)))
