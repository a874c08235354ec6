"""The files of a Hugging Face data set: in a local folder, on the Hub, or in the Hub's cache."""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from nmt_gru.errors import NmtGruError, first_line

log = logging.getLogger(__name__)
T = TypeVar("T")

PAUSES = (1, 5, 20)  # seconds before each new try at a broken download
_USE_LOCAL = "Check the name and the network, or give `data` a local copy of its files."


class Repository(Protocol):
    names: list[str]  # of its files, with / between folders

    def fetch(self, name: str) -> Path: ...


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        relative = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        self.names = sorted(file.as_posix() for file in relative)

    def fetch(self, name: str) -> Path:
        return self.path / name


class Cached(Folder):
    """What earlier downloads have left. That may be only some of a split's shards."""

    def fetch(self, name: str) -> Path:
        if shard := re.fullmatch(r"(.*-)[0-9]+(-of-([0-9]+).*)", name):
            stem = re.compile(rf"{re.escape(shard[1])}[0-9]+-of-{shard[3]}.*")
            if (count := sum(bool(stem.fullmatch(other)) for other in self.names)) < int(shard[3]):
                raise NmtGruError(
                    f"The Hub is out of reach, and the cache has only {count} of the "
                    f"{int(shard[3])} files like {name}. Run again when it is back."
                )
        return super().fetch(name)


class Hub:
    """Files are downloaded one by one into the Hub's cache, so none is fetched twice."""

    def __init__(self, name: str, revision: str | None) -> None:
        from huggingface_hub import HfApi

        self.name, self.revision = name, revision
        files = HfApi().dataset_info(name, revision=revision, timeout=30).siblings or ()
        self.names = sorted(file.rfilename for file in files)

    def fetch(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        def download() -> str:
            return hf_hub_download(self.name, name, repo_type="dataset", revision=self.revision)

        return Path(_patiently(download, f"Downloading {name} of {self.name}"))


def _patiently(work: Callable[[], T], task: str) -> T:
    pauses = iter(PAUSES)
    while True:
        try:
            return work()
        except Exception as error:  # the client raises its HTTP library's errors as well as its own
            problem = f"{task} failed: {first_line(error).rstrip('.')}."
            if (pause := next(pauses, None)) is None:
                raise NmtGruError(
                    f"{problem} Check the network and run again, to go on from that file."
                ) from None
            log.warning("That download broke off. Trying again in %d s.", pause)
            time.sleep(pause)


def open_hub(name: str, revision: str | None) -> Repository:
    from huggingface_hub import utils

    utils.disable_progress_bars()
    utils.logging.set_verbosity_error()  # or it would say what we say
    try:
        return Hub(name, revision)
    except Exception as error:
        if cached := _cached(name, revision):
            log.info("The Hub is out of reach, so %s is read from the cache.", name)
            return cached
        reason = first_line(error).rstrip(".")
        raise NmtGruError(f"Cannot open {name} on the Hub: {reason}. {_USE_LOCAL}") from None


def _cached(name: str, revision: str | None) -> Cached | None:
    """The Hub client's files, or else the Arrow files that `datasets.load_dataset` made of them."""
    from huggingface_hub import constants

    home = Path(constants.HF_HUB_CACHE, "datasets--" + name.replace("/", "--"))
    reference = home / "refs" / (revision or "main")
    commit = reference.read_text().strip() if reference.is_file() else revision or "main"
    snapshot = Cached(home / "snapshots" / commit)
    if any(not file.endswith((".md", ".yaml")) for file in snapshot.names):
        return snapshot

    import datasets

    owner, _, title = name.partition("/")
    folder = f"{owner}___{datasets.naming.camelcase_to_snakecase(title)}"
    prepared = Cached(Path(datasets.config.HF_DATASETS_CACHE, folder))
    newest: dict[str, Path] = {}  # for each config; a name is CONFIG/VERSION/COMMIT/FILE.arrow
    arrows = [prepared.path / file for file in prepared.names if file.endswith(".arrow")]
    for file in sorted(arrows, key=lambda file: file.stat().st_mtime):
        if not revision or file.parent.name == revision:
            newest[file.parents[2].name] = file.parent
    kept = (file for file in arrows if file.parent in newest.values() and file.name[:6] != "cache-")
    prepared.names = [file.relative_to(prepared.path).as_posix() for file in kept]
    return prepared if prepared.names else None
