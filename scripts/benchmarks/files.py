"""Each kind of file against its plain text, and against a file a tenth of its size.

TEXT has a sentence a line. Every paragraph gets three, and one of them a bold word and a link.
"""

import json
import tempfile
import time
from collections.abc import Callable
from html import escape
from pathlib import Path

import docx
import typer
from measuring import table

from nmt_gru import Translator
from nmt_gru.text.lines import read_lines

Paragraph = list[str]  # its odd parts are marked


def joined(paragraph: Paragraph, bold: str, link: str, plain: Callable[[str], str] = str) -> str:
    frames = "{}", bold, "{}", link, "{}"
    return "".join(frame.format(plain(part)) for frame, part in zip(frames, paragraph, strict=True))


def write(path: Path, paragraphs: list[Paragraph]) -> Path:
    tagged = [joined(paragraph, "<b>{}</b>", "<i>{}</i>") for paragraph in paragraphs]
    if path.suffix == ".docx":
        document = docx.Document()
        for paragraph in paragraphs:
            made = document.add_paragraph()
            for index, part in enumerate(paragraph):
                made.add_run(part).bold = bool(index % 2)
        document.save(str(path))
        return path
    quoted = [json.dumps(text, ensure_ascii=False) for text in tagged]
    blocks = {
        ".txt": map("".join, paragraphs),
        ".md": (joined(p, "**{}**", "[{}](a.html)") for p in paragraphs),
        ".html": ("<p>" + joined(p, "<b>{}</b>", "<a href=a>{}</a>", escape) for p in paragraphs),
        ".json": [json.dumps(tagged)],
        ".po": (f'msgctxt "{n}"\nmsgid {text}\nmsgstr ""' for n, text in enumerate(quoted)),
        ".srt": (f"{n}\n00:00:01,000 --> 00:00:02,000\n{text}" for n, text in enumerate(tagged)),
    }
    path.write_text("\n\n".join(blocks[path.suffix]), encoding="utf-8")
    return path


def main(text: Path, paragraphs: int = 200, beam: int = 5) -> None:
    lines = [line for line in read_lines(text) if line.count(" ") > 6]
    made = []
    for first, *others in zip(*(lines[n : 3 * paragraphs : 3] for n in range(3)), strict=True):
        words = first.split(" ")
        made.append([f"{words[0]} ", words[1], f" {words[2]} ", " ".join(words[3:5])])
        made[-1].append(" " + " ".join((*words[5:], *others)))
    translator, rows = Translator.load(threads=1), []

    def seconds(path: Path, chosen: list[Paragraph]) -> float:
        write(path, chosen)
        start = time.process_time()
        translator.translate_file(path, path, beam=beam)
        return time.process_time() - start

    with tempfile.TemporaryDirectory() as name:
        plain = min(seconds(Path(name, "a.txt"), made) for _ in range(2))
        for kind in ("md", "html", "json", "po", "srt", "docx"):
            small, large = (seconds(Path(name, f"a.{kind}"), part) for part in (made[::10], made))
            size = sum(map(len, map("".join, made))) / sum(map(len, map("".join, made[::10])))
            rows.append([kind, f"{plain / large:.0%}", f"{large / small * 10 / size:.1f}"])
    table(["Kind", "Of plain text's speed", "Time for ten times the size"], rows)


if __name__ == "__main__":
    typer.run(main)
