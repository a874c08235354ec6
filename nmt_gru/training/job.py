"""What `train` was asked to do."""

from dataclasses import dataclass, field
from pathlib import Path

from nmt_gru.config import Changes
from nmt_gru.corpus.prepare import Text


@dataclass(frozen=True)
class Job:
    text: Text
    out: Path
    preset: str | None = None
    changes: Changes = field(default_factory=dict)
    init_from: str | None = None
    device: str = "auto"
