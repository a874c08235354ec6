"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nmt_gru.errors import NmtGruError
from nmt_gru.files import user_path
from nmt_gru.shipped import DEFAULT_MODEL
from nmt_gru.text.languages import language_code
from nmt_gru.text.lines import ENCODING, check_encoding, open_bytes

if TYPE_CHECKING:
    from nmt_gru.translation.translator import Translator

MODEL_HELP = "A shipped model's name, a model folder, a run folder or a Hub repository."
DATA_HELP = (
    "A Hugging Face id or a folder laid out like one, the prefix of two line-aligned files, "
    "a table (.tsv, .csv, .xlsx, .jsonl, .parquet), a translation memory (.tmx, .xliff, .po) "
    "or a prepared folder."
)


def language_option(help: str) -> object:
    return Option(metavar="LANG", help=help, callback=lambda v: v and language_code(v))


Model = Annotated[
    str | None,
    Option("--model", "-m", metavar="MODEL", help=f"{MODEL_HELP} [default: {DEFAULT_MODEL}]"),
]
Data = Annotated[list[str], Option("--data", metavar="DATA", help=f"{DATA_HELP} May be repeated.")]
Valid = Annotated[
    list[str] | None,
    Option(
        metavar="DATA",
        help="Validation pairs. May be repeated. [default: the data's own, or a held-out sample]",
    ),
]
Src = Annotated[str, language_option("The source language, such as en.")]
Tgt = Annotated[str, language_option("The target language, such as fr.")]
Split = Annotated[str, Option(metavar="NAME", help="Which split, if the data has several.")]
Beam = Annotated[int, Option(min=1, max=200, metavar="N", help="Beam width; 1 is greedy.")]
Glossary = Annotated[
    Path | None, Option(metavar="FILE", help="A table of source terms and their targets.")
]
GlossaryEncoding = Annotated[
    str | None, Option(metavar="NAME", help="The glossary's encoding. [default: --encoding]")
]
NoSplit = Annotated[bool, Option("--no-split", help="Take each line as one sentence.")]
Exact = Annotated[
    bool, Option("--exact", help="Search the whole vocabulary in fp32, with torch. It is slower.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="CPU threads. [default: every core]")
]
Encoding = Annotated[
    str, Option(metavar="NAME", callback=check_encoding, help="The encoding of the text files.")
]


def with_glossary(
    translator: "Translator", glossary: Path | None, named: str | None, of_text: str
) -> "Translator":
    """The glossary has the text's encoding, unless its own is `named`."""
    # Any bytes are valid cp1252, so UTF-8 terms beside such a text would be garbled silently.
    if glossary and not named and of_text != ENCODING and user_path(glossary).is_file():
        with open_bytes(user_path(glossary)) as file:
            head = file.read(1 << 20)
        if not head.isascii() and "\ufffd" not in head.decode(errors="replace")[:-1]:
            raise NmtGruError(
                f"{glossary} looks like UTF-8, and the text is {of_text}. "
                "Name the glossary's encoding with --glossary-encoding."
            )
    try:
        return translator.with_glossary(glossary, encoding=named or of_text)
    except NmtGruError as error:
        raise NmtGruError(str(error).replace("`encoding`", "--glossary-encoding")) from None


def load_translator(
    model: str | None, device: str, threads: int | None, exact: bool = False
) -> "Translator":
    from nmt_gru.translation.translator import Translator

    return Translator.load(model, exact=exact, device=device, threads=threads)
