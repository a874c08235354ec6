"""Hugging Face data sets, on the Hub or in a local folder of the same layout.

They are always streamed. Otherwise `datasets` would fetch the gigabytes of train to give the test
split, and would serve old rows from its cache after a local file had changed.
"""

import logging
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from nmt_gru.corpus.records import ROWS_AT_ONCE, Pair, record_pair
from nmt_gru.corpus.sources import Source
from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.text.languages import base_language

log = logging.getLogger(__name__)
T = TypeVar("T")

PAUSES = (1, 5, 20)  # seconds before each new try at a broken stream
VALIDATION_NAMES = ("validation", "valid", "val", "dev")


class DataSet(Source):
    def __init__(self, path: str, src: str, tgt: str) -> None:
        self.path, self.src, self.tgt = path, src, tgt
        self.local = Path(path).is_dir()
        self.name = Path(path).resolve().name if self.local else path

    def has_validation(self) -> bool:
        return any(name in self._splits for name in VALIDATION_NAMES)

    def files(self, split: str) -> list[Path]:
        return [Path(file) for file in self._data_files(split)] if self.local else []

    def pairs(self, split: str) -> Iterator[Pair]:
        pauses, done, failed_at = iter(PAUSES), 0, 0
        while True:
            try:
                for record in islice(self._records(split), done, None):
                    yield record_pair(record, self.src, self.tgt, self.path)
                    done += 1
                return
            except NmtGruError:
                raise
            except Exception as error:  # from any of fsspec, the HTTP client and Arrow
                if done > failed_at:
                    pauses, failed_at = iter(PAUSES), done
                pause = None if self.local else next(pauses, None)
                problem = f"Reading {self.path} failed after {done:,} rows: {first_line(error)}"
                if pause is None:
                    cure = "Check its files." if self.local else "Check the network and run again."
                    raise NmtGruError(f"{problem.rstrip('.')}. {cure}") from None
                log.warning("%s. Trying again in %d s.", problem.rstrip("."), pause)
                time.sleep(pause)

    def _records(self, split: str) -> Iterator[dict[str, Any]]:
        import datasets

        # Named alone, the split's files are the only ones opened, even to infer the columns.
        files = {"train": self._data_files(split)}
        stream = datasets.load_dataset(
            self.path, self._config, data_files=files, split="train", streaming=True
        )
        for table in stream.with_format("arrow").iter(ROWS_AT_ONCE):
            yield from table.to_pylist()

    def _data_files(self, split: str) -> list[str]:
        for name in VALIDATION_NAMES if split in VALIDATION_NAMES else (split,):
            if name in self._splits:
                return self._splits[name]
        splits = ", ".join(self._splits)
        raise NmtGruError(f"{self.path} has no {split} split. It has: {splits}.")

    @cached_property
    def _splits(self) -> dict[str, list[str]]:
        import datasets

        builder = self._ask(lambda: datasets.load_dataset_builder(self.path, self._config))
        return {str(name): list(files) for name, files in builder.config.data_files.items()}

    @cached_property
    def _config(self) -> str:
        """One config serves both directions, and sets differ in which language they put first."""
        import datasets

        datasets.disable_progress_bars()
        names = self._ask(lambda: datasets.get_dataset_config_names(self.path))
        for src, tgt in ((self.src, self.tgt), map(base_language, (self.src, self.tgt))):
            for name in names:
                if name.lower().replace("_", "-") in (f"{src}-{tgt}", f"{tgt}-{src}"):
                    return name
        if len(names) == 1:  # its rows will tell whether it has our languages
            return names[0]
        raise NmtGruError(
            f"{self.path} has no {self.src}-{self.tgt} pair. It has: {', '.join(names[:40])}."
        )

    def _ask(self, question: Callable[[], T]) -> T:
        try:
            return question()
        except Exception as error:
            cure = (
                f"For line-aligned files in it, give their prefix, as in {self.path}/train."
                if self.local
                else "Check the name and the network."
            )
            reason = first_line(error).rstrip(".")
            raise NmtGruError(f"Cannot open {self.path} as a data set: {reason}. {cure}") from None
