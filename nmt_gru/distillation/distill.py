"""From plain text to cleaned pairs: sequence-level distillation (Kim and Rush 2016), or with
`back`, back-translation (Sennrich et al. 2016)."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from nmt_gru.config import DataConfig
from nmt_gru.cores import in_chunks
from nmt_gru.corpus.clean import describe_dropped, fault, fingerprint
from nmt_gru.distillation.output import SUFFIXES, PairTable
from nmt_gru.distillation.teachers import Teacher, load_teacher
from nmt_gru.document.layout import split_sentences
from nmt_gru.errors import NmtGruError
from nmt_gru.files import locked_file
from nmt_gru.progress import Progress
from nmt_gru.tables.columns import Pair
from nmt_gru.text.lines import read_lines
from nmt_gru.text.normalize import normalize
from nmt_gru.text.quantities import same_quantities

log = logging.getLogger(__name__)

CHUNK = 512  # sentences: enough to sort into batches, and all that a kill can cost


@dataclass(frozen=True)
class Distillation:
    teacher: str
    text: Path
    out: Path
    src: str
    tgt: str
    back: bool
    beam: int
    encoding: str

    @property
    def direction(self) -> Pair:
        """The teacher's."""
        return (self.tgt, self.src) if self.back else (self.src, self.tgt)

    def run(self, device: str, threads: int) -> None:
        if self.src == self.tgt:
            raise NmtGruError(f"`src` and `tgt` are both {self.src}. They must name two sides.")
        if self.out.suffix.lower() not in SUFFIXES:
            raise NmtGruError(f"{self.out} must end in one of {', '.join(SUFFIXES)}.")
        if self.text.exists() and not self.text.is_file():
            raise NmtGruError(f"{self.text} must be a file, which a resume can read again.")
        total = sum(1 for _ in self._sentences())
        if not total:
            raise NmtGruError(f"{self.text} holds no text.")
        job = {"teacher": self.teacher, "src": self.src, "tgt": self.tgt, "back": self.back}
        with locked_file(self.out):
            table = PairTable(self.out, (self.src, self.tgt), job)
            self._fill(table, total, device, threads)
        note = table.note
        log.info("%s has %s pairs; %s.", self.out, f"{note.kept:,}", describe_dropped(note.dropped))
        if not note.kept:
            log.warning(
                "No pair was kept. Check the teacher, and that the text is in its language."
            )

    def _fill(self, table: PairTable, total: int, device: str, threads: int) -> None:
        note, sentences, checksum = table.note, self._sentences(), hashlib.sha256()
        for sentence in islice(sentences, note.sentences):
            checksum.update(f"{sentence}\n".encode())
        if checksum.hexdigest() != note.text_sha256:
            raise table.refusal(f"was made from other text than {self.text}")
        if note.sentences == total:
            return table.finish_chunk()
        teacher = load_teacher(self.teacher, *self.direction, self.beam, device, threads)
        if note.sentences:
            log.info("Resuming after %s sentences.", f"{note.sentences:,}")
        table.finish_chunk()
        with Progress("Teaching", total) as bar:
            for chunk in in_chunks(sentences, CHUNK):
                dropped = Counter(note.dropped)
                pairs = list(self._pairs(chunk, teacher, dropped))
                checksum.update("".join(f"{sentence}\n" for sentence in chunk).encode())
                note.sentences, note.dropped = note.sentences + len(chunk), dict(dropped)
                note.text_sha256 = checksum.hexdigest()
                table.add(pairs)
                bar.update(note.sentences, f"{note.sentences:,} of {total:,} sentences")

    def _sentences(self) -> Iterator[str]:
        """Each distinct sentence of the text, once."""
        seen = set()
        for line in filter(None, map(normalize, read_lines(self.text, self.encoding))):
            for sentence in split_sentences(line, self.direction[0]):
                if (key := fingerprint(sentence)) not in seen:
                    seen.add(key)
                    yield sentence

    def _pairs(self, chunk: list[str], teacher: Teacher, dropped: Counter[str]) -> Iterator[Pair]:
        limits = DataConfig()
        short = [sentence for sentence in chunk if len(sentence) <= limits.max_characters]
        dropped += Counter({"too long": len(chunk) - len(short)})
        for sentence, output in zip(short, teacher(short) if short else (), strict=True):
            translation = normalize(output.text)
            # A back-translation is only ever read. What its teacher finds hard teaches the most.
            doubt = None if self.back and output.fault != "cut short" else output.fault
            reason = doubt or fault(sentence, translation, limits)
            if not reason and not same_quantities(sentence, translation, *self.direction):
                reason = "numbers or units differ"
            if reason:
                dropped[reason] += 1
            else:
                yield (translation, sentence) if self.back else (sentence, translation)
