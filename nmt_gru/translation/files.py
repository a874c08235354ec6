"""Translating a file: its format finds the segments, and they are translated in batches."""

from pathlib import Path
from typing import NamedTuple, Protocol

from nmt_gru.cores import in_chunks
from nmt_gru.document.spans import ATOM
from nmt_gru.formats.kinds import MAX_BYTES, File, check_target, kind_of
from nmt_gru.progress import Progress
from nmt_gru.text.lines import open_bytes
from nmt_gru.text.output import open_binary_output
from nmt_gru.text.segment import Segment
from nmt_gru.translation.segments import Request, Translated

SEGMENTS_PER_UPDATE = 1000  # of the progress bar


class Doubt(NamedTuple):
    place: str  # such as "line 12"
    source: str  # the sentence
    translation: str
    reasons: tuple[str, ...]


class Translates(Protocol):
    @property
    def src(self) -> str: ...
    @property
    def tgt(self) -> str: ...
    def translate_segments(
        self, segments: list[Segment], request: Request
    ) -> list[list[Translated]]: ...


def translate_file(
    translator: Translates,
    source: Path,
    target: Path,
    kind: str | None,
    request: Request,
    encoding: str,
) -> list[Doubt]:
    kind = kind_of(source, kind)
    check_target(target, kind)
    with open_bytes(source) as stream:
        data = stream.read(MAX_BYTES + 1)
    file = File(data, str(source), kind, (translator.src, translator.tgt), encoding)
    with open_binary_output(target) as out:
        content, doubts = translated(file, translator, request)
        out.write(content)
    return doubts


def translated(
    file: File, translator: Translates, request: Request, progress: Progress | None = None
) -> tuple[bytes, list[Doubt]]:
    segments, doubts, total = list[Segment](), [], len(file.segments)
    for chunk in in_chunks(file.segments, SEGMENTS_PER_UPDATE):
        for best, *_ in translator.translate_segments(chunk, request):
            for passage in filter(lambda passage: passage.doubts, best.passages):
                sides = best.source[slice(*passage.source)], best.target[slice(*passage.target)]
                source, target = (ATOM.sub("…", side) for side in sides)
                doubts.append(Doubt(file.places[len(segments)], source, target, passage.doubts))
            segments.append(best.segment)
        if progress:
            progress.update(len(segments), f"{len(segments):,} of {total:,} paragraphs")
    return file.write(segments), doubts
