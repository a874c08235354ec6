"""The run folder and the saves in it. docs/code.md gives the format.

A save is one file, renamed into place, and it is the only truth about a run. `best/`, `last/` and
`metrics.jsonl` are brought into line with it on every resume, so a kill between two files is safe.
"""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from nmt_gru.errors import NmtGruError
from nmt_gru.files import check_own_folder, damaged, remove_partials, write_file
from nmt_gru.training.schedule import Tally

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
KEPT_SAVES = 2  # the older one stands in if the disk damages the newer


@dataclass(frozen=True)
class Save:
    path: Path
    tally: Tally
    corpus_sha256: str

    def tensors(self) -> dict[str, Tensor]:
        return safetensors.torch.load_file(self.path)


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

    def claim(self) -> None:
        """Make sure that the folder is a run's, or can become one without loss."""
        ours = (self.config, self.metrics, self.curves, self.corpus, self.best, self.last)
        names = [path.name for path in ours]
        check_own_folder(self.path, [*names, "config.json", "corpus.json"], marks=[self.state.name])
        if self.last.exists() and not self._saves():
            raise NmtGruError(
                f"{self.path} has models but no saved state, so it cannot resume. "
                f"To go on from them, use --init-from {self.path} with another --out."
            )
        self.state.mkdir(exist_ok=True)
        remove_partials(self.path, [*names, self.state.name])

    def _saves(self) -> list[Path]:
        return sorted(self.state.glob("step-*.safetensors"), reverse=True)

    def latest_save(self) -> Save | None:
        """The newest save that is whole."""
        problem = None
        for path in self._saves():
            try:
                with safe_open(path, "pt") as file:
                    fields = json.loads(file.metadata()["run"])
                newer = fields["format_version"] > FORMAT_VERSION
                save = None if newer else Save(path, Tally(**fields["tally"]), fields["corpus"])
            except (SafetensorError, ValueError, KeyError, TypeError) as error:
                problem = problem or damaged(path, error)
                continue
            if newer:
                raise NmtGruError(f"{path} was written by a newer nmt-gru. Upgrade to resume it.")
            if problem:
                log.warning("The newest save is damaged, so the run goes on from %s.", path)
            return save
        if problem:
            raise problem
        return None

    def save(self, tensors: dict[str, Tensor], tally: Tally, corpus_sha256: str) -> None:
        fields = {"format_version": FORMAT_VERSION, "tally": asdict(tally), "corpus": corpus_sha256}
        tensors = {name: tensor.cpu() for name, tensor in tensors.items()}
        path = self.state / f"step-{tally.step:09d}.safetensors"
        write_file(path, safetensors.torch.save(tensors, {"run": json.dumps(fields)}))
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
