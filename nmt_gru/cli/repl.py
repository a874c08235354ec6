"""`nmt-gru repl`."""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_gru.cli import options
from nmt_gru.cli.console import describe
from nmt_gru.errors import NmtGruError
from nmt_gru.text.output import for_terminal
from nmt_gru.text.streams import file_groups

if TYPE_CHECKING:
    from nmt_gru.translation.translator import Translator

log = logging.getLogger(__name__)

COMMANDS = {
    "/beam": ("N", "set the beam width"),
    "/nbest": ("N", "show the N best translations, with their scores"),
    "/model": ("MODEL", "load another model"),
    "/glossary": ("[FILE]", "use these terms, or none"),
    "/attention": ("[TEXT]", "show which words each word of the translation looked at"),
    "/pieces": ("[TEXT]", "show the pieces of a text, or of the last one"),
    "/score": ("TRANSLATION", "score your own translation of the last text"),
    "/help": ("", "show this list"),
    "/quit": ("", "leave, as Ctrl-D does"),
}


def repl(
    model: options.Model = None,
    glossary: options.Glossary = None,
    glossary_encoding: options.GlossaryEncoding = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Translate line by line as you type."""
    load = partial(options.load_translator, device=device, threads=threads)
    with_terms = partial(options.with_glossary, named=glossary_encoding, of_text=encoding)
    conversation = Conversation(load, model, glossary, with_terms)
    if sys.stdin and sys.stdin.isatty():
        log.info("Type a sentence, or /help. Ctrl-D leaves.")
        lines = _typed_lines(conversation.prompt)
    else:
        lines = (line.removesuffix("\r") for group in file_groups(None, encoding) for line in group)
    for line in lines:
        if line.strip() == "/quit":
            return
        try:
            answer = conversation.answer(line)
            print(for_terminal(answer) if sys.stdout.isatty() else answer, end="", flush=True)
            if conversation.doubts:
                log.info("  (Check it: %s.)", "; ".join(conversation.doubts))
        except BrokenPipeError:
            raise
        except (NmtGruError, OSError) as error:
            log.error("%s", describe(error))
        except KeyboardInterrupt:
            log.info("Cancelled.")


class Conversation:
    def __init__(
        self,
        load: Callable[[str | None], "Translator"],
        model: str | None,
        glossary: Path | None,
        with_terms: Callable[["Translator", Path | None], "Translator"],
    ) -> None:
        self.load, self.with_terms = load, with_terms
        self.beam, self.n_best, self.last = 5, 1, ""
        self.use(load(model), glossary)

    def use(self, translator: "Translator", glossary: Path | None) -> None:
        """Change both, or after a mistake neither."""
        self.translator = self.with_terms(translator, glossary)
        self.glossary = glossary

    def prompt(self) -> str:
        return f"{self.translator.src}>{self.translator.tgt}> "

    def answer(self, line: str) -> str:
        command, _, argument = line.strip().partition(" ")
        # A line may also begin with a path, such as /usr/bin.
        is_command = command.startswith("/") and command[1:].isalpha()
        self.doubts: tuple[str, ...] = ()
        lines = self.obey(command.lower(), argument.strip()) if is_command else self.translate(line)
        return "".join(text + "\n" for text in lines)

    def translate(self, text: str) -> list[str]:
        self.last = text.strip() or self.last
        (found,) = self.translator.n_best(text, self.n_best, beam=self.beam)
        self.doubts = found[0].doubts
        if len(found) == 1:
            return [found[0].text]
        return [f"{translation.score:7.3f}  {translation.text}" for translation in found]

    def obey(self, command: str, argument: str) -> list[str]:
        if command not in COMMANDS:
            raise NmtGruError(f"There is no command {command}. /help lists them.")
        needs = COMMANDS[command][0]
        if needs.isalpha() and not argument:
            raise NmtGruError(f"Type {command} {needs}.")
        match command:
            case "/beam":
                self.beam = _count(argument)
            case "/nbest":
                self.n_best = _count(argument)
            case "/model":
                self.use(self.load(_unquoted(argument)), self.glossary)
            case "/glossary":
                self.use(self.translator, Path(_unquoted(argument)) if argument else None)
            case "/attention":
                rows = self.translator.attention(argument or self.last_text(), beam=self.beam)
                width = max((len(word) for word, _ in rows), default=0)
                return [
                    f"{word:{width}}  <- " + "  ".join(f"{w} {share:.0%}" for w, share in seen)
                    for word, seen in rows
                ]
            case "/pieces":
                return [" ".join(self.translator.pieces(argument or self.last_text()))]
            case "/score":
                (log_prob,) = self.translator.score(self.last_text(), argument)
                return [f"log p = {log_prob:.3f}"]
            case _:
                return [f"{name} {arg}".ljust(20) + does for name, (arg, does) in COMMANDS.items()]
        return []

    def last_text(self) -> str:
        if not self.last:
            raise NmtGruError("Type a sentence first.")
        return self.last


def _unquoted(path: str) -> str:
    """A file that is dropped on a terminal arrives in quotes."""
    return path[1:-1] if path[0] == path[-1] and path[0] in "'\"" else path


def _count(text: str) -> int:
    from nmt_gru.translation.translator import MAX_BEAM

    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_BEAM):
        raise NmtGruError(f"Give a whole number from 1 to {MAX_BEAM}, not {text!r}.")
    return int(text)


def _typed_lines(prompt: Callable[[], str]) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(
        completer=WordCompleter(list(COMMANDS), sentence=True),
        complete_while_typing=False,
        output=create_output(always_prefer_tty=True),
    )
    while True:
        try:
            yield from session.prompt(prompt()).split("\n")  # a paste may hold several lines
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
