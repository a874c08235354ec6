"""The run folder and the saves in it. docs/code.md gives the format.

A save is one file, renamed into place, and it is the only truth about a run. `best/`, `last/` and
`metrics.jsonl` are brought into line with it on every resume, so a kill between two files is safe.
"""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

from nmt_gru.corpus import store
from nmt_gru.errors import NmtGruError
from nmt_gru.files import (
    check_free,
    damaged,
    is_manifest,
    read_manifest,
    remove_partials,
    write_file,
    write_manifest,
)
from nmt_gru.tensors import Arrays, load_arrays, save_arrays
from nmt_gru.text.lexicon import LEXICON
from nmt_gru.training.schedule import TrainState

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
KEPT_SAVES = 2  # the older one stands in if the disk damages the newer


@dataclass(frozen=True)
class Save:
    path: Path
    progress: TrainState
    corpus_sha256: str

    def tensors(self) -> Arrays:
        return load_arrays(self.path)[0]


@dataclass(frozen=True)
class Origin:
    """How a run began. It is the content of run.json, which marks the folder as a run's."""

    corpus_version: int  # the format by whose rules its pairs were chosen
    parent: str | None = None  # the name of the model that it started from; "?" if not recorded
    parent_sha256: str | None = None  # of that model's weights


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.metrics = path / "metrics.jsonl"
        self.curves = path / "curves.png"
        self.corpus = path / "corpus"
        self.state = path / "state"
        self.best = path / "best"
        self.last = path / "last"
        self.tensorboard = path / "tensorboard"
        self.manifest = path / "run.json"
        self.names = [part.name for part in vars(self).values() if part is not path]

    def check_claimable(self) -> None:
        """Refuse a folder that is not a run's, and cannot become one without loss."""
        if not (is_manifest(self.manifest, "corpus_version") or self._is_format_1()):
            check_free(self.path, [*self.names, "config.json", "corpus.json"])
        if (self.last.exists() or self.best.exists()) and not self._saves():
            raise NmtGruError(
                f"{self.path} has models but no saved state, so it cannot resume. "
                f"To go on from them, use `init_from` {self.path} with another `out`."
            )

    def _is_format_1(self) -> bool:
        """Which has no manifest of its own."""
        started = self.config.is_file() and (self.state / LEXICON).is_file()
        return started or (self.state.is_dir() and store.is_ours(self.corpus))

    def claim(self) -> Origin:
        """The caller holds the lock."""
        self.check_claimable()
        if not self.manifest.exists():
            self.write_origin(Origin(1, "?") if self._saves() else Origin(store.FORMAT_VERSION))
        self.state.mkdir(exist_ok=True)
        remove_partials(self.path, self.names)
        return read_manifest(self.manifest, FORMAT_VERSION, Origin)

    def write_origin(self, origin: Origin) -> None:
        write_manifest(self.manifest, FORMAT_VERSION, origin)

    def _saves(self) -> list[Path]:
        return sorted(self.state.glob("step-*.safetensors"), reverse=True)

    def latest_save(self) -> Save | None:
        """The newest save that is whole."""
        problem = None
        for path in self._saves():
            try:
                fields = json.loads(load_arrays(path)[1]["run"])
                newer = fields["format_version"] > FORMAT_VERSION
                save = (
                    None if newer else Save(path, TrainState(**fields["tally"]), fields["corpus"])
                )
            except (ValueError, KeyError, TypeError) as error:
                problem = problem or (
                    error if isinstance(error, NmtGruError) else damaged(path, error)
                )
                continue
            if newer:
                raise NmtGruError(f"{path} was written by a newer nmt-gru. Upgrade to resume it.")
            if problem:
                log.warning("The newest save is damaged, so the run goes on from %s.", path)
            return save
        if problem:
            raise problem
        return None

    def save(self, tensors: Arrays, progress: TrainState, corpus_sha256: str) -> None:
        fields = {
            "format_version": FORMAT_VERSION,
            "tally": asdict(progress),
            "corpus": corpus_sha256,
        }
        path = self.state / f"step-{progress.step:09d}.safetensors"
        save_arrays(path, tensors, run=json.dumps(fields))
        kept = [save for save in self._saves() if save <= path][:KEPT_SAVES]
        for save in set(self._saves()) - set(kept):
            save.unlink()

    def record(self, entry: dict[str, object]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")

    def records(self) -> list[dict[str, float]]:
        entries = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else ():
            try:
                entries.append(json.loads(line))
            except ValueError:  # cut short by a kill
                continue
        return entries

    def forget_after(self, step: int) -> None:
        """Drop the records of steps that were lost, and will be taken again."""
        kept = [entry for entry in self.records() if entry["step"] <= step]
        write_file(self.metrics, "".join(json.dumps(entry) + "\n" for entry in kept))
