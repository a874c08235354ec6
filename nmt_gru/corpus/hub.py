"""Hugging Face data sets: which files make up a language pair's splits.

Only the files of the split that is asked for are opened, and by the same readers as any table.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_gru.corpus.repository import Folder, Repository, open_hub
from nmt_gru.corpus.source import Source
from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.tables.columns import Pair, Reading
from nmt_gru.tables.readers import READERS, read_table, table_suffix
from nmt_gru.tables.records import read_with_datasets
from nmt_gru.text.languages import fit, pair_in_name

Splits = dict[str, list[str]]  # each split's files

# The words by which a file's path says which split it is of, as on the Hub.
SPLIT_WORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test", "testing", "eval", "evaluation"),
}
OTHER_KINDS = (".json", ".arrow")  # which `datasets` reads for us
_NOT_DATA = re.compile(r"(?:^|/)(?:\.|__)|(?:dataset_\w+|state|config)\.json$")


class DataSet(Source):
    def __init__(
        self, place: str | Path, config: str | None, revision: str | None, reading: Reading
    ) -> None:
        """`place` is a local folder's path, or a Hub id."""
        self.place, self.config, self.revision, self.reading = place, config, revision, reading
        self.name = place.resolve().name if isinstance(place, Path) else place
        self.name += f":{config}" * bool(config) + f"@{revision}" * bool(revision)

    def has_split(self, split: str) -> bool:
        return any(name in self._chosen[1] for name in SPLIT_WORDS[split])

    def files(self, split: str) -> list[Path]:
        local = isinstance(self.place, Path)
        return list(map(self._repository.fetch, self._names(split))) if local else []

    def pairs(self, split: str) -> Iterator[Pair]:
        # Columns called source and target follow the config's name, so read in its direction.
        stated, reading = pair_in_name(self._chosen[0]), self.reading
        backwards = stated and _fit(stated, reading) < _fit(stated[::-1], reading)
        if backwards:
            reading = replace(reading, src=reading.tgt, tgt=reading.src)
        for path in map(self._repository.fetch, self._names(split)):
            read = read_table if table_suffix(path) in READERS else read_with_datasets
            for _, source, target in read(path, reading):
                yield (target, source) if backwards else (source, target)

    def _names(self, split: str) -> list[str]:
        splits = self._chosen[1]
        synonyms = next((words for words in SPLIT_WORDS.values() if split in words), ())
        for name in (split, *synonyms):
            if splits.get(name):
                return splits[name]
            if name in splits:
                raise NmtGruError(f"{self.place} lacks the files of its {name} split.")
        raise NmtGruError(f"{self.place} has no {split} split. It has: {', '.join(splits)}.")

    @cached_property
    def _repository(self) -> Repository:
        place = self.place
        return Folder(place) if isinstance(place, Path) else open_hub(place, self.revision)

    @cached_property
    def _chosen(self) -> tuple[str, Splits]:
        """One config may serve both directions, but one of the right direction comes first."""
        configs, reading = self._configs(), self.reading
        listed = ", ".join(list(configs)[:40])
        if self.config and self.config not in configs:
            raise NmtGruError(f"{self.place} has no config {self.config}. It has: {listed}.")
        names = [self.config] if self.config else list(configs)
        merits = {}
        for name in names:
            stated = pair_in_name(name)
            ways = (_fit(stated, reading), _fit(stated[::-1], reading)) if stated else (0, 0)
            if any(ways) or (not stated and (len(names) == 1 or name == "default")):
                merits[name] = max(ways), ways[0]
        if not merits:
            raise NmtGruError(
                f"{self.place} has no {reading.src}-{reading.tgt} pair. It has: {listed}."
            )
        best = [name for name in merits if merits[name] == max(merits.values())]
        if len(best) > 1:
            raise NmtGruError(
                f"{self.place} has {' and '.join(best)}. Name one, as in {self.place}:{best[0]}."
            )
        splits = configs[best[0]]
        return best[0], {name: files for name, files in splits.items() if files} or splits

    def _configs(self) -> dict[str, Splits]:
        kinds = (*READERS, *OTHER_KINDS)
        names = (name for name in self._repository.names if not _NOT_DATA.search(name))
        files = [name for name in names if table_suffix(Path(name)) in kinds]
        if not files:
            raise NmtGruError(
                f"Cannot open {self.place} as a data set: it has no table. "
                f"For line-aligned files in it, give their prefix, as in {self.place}/train."
            )
        try:
            declared = {c["config_name"]: _declared_splits(c, files) for c in self._card_configs()}
        except (KeyError, TypeError, AttributeError) as error:
            raise NmtGruError(f"The README of {self.place} has a bad config: {error}.") from None
        folders = {name.partition("/")[0] for name in files if "/" in name}
        by_folder = {
            folder: _splits_by_name([name for name in files if name.startswith(f"{folder}/")])
            for folder in sorted(folders)
            if pair_in_name(folder)
        }
        return declared or by_folder or {"default": _splits_by_name(files)}

    def _card_configs(self) -> list[dict[str, Any]]:
        from huggingface_hub import metadata_load

        if "README.md" not in self._repository.names:
            return []
        path = self._repository.fetch("README.md")
        try:
            return (metadata_load(path) or {}).get("configs") or []
        except Exception as error:  # from the YAML parser
            raise NmtGruError(f"Cannot read {path}: {first_line(error)}") from None


def _fit(stated: tuple[str, ...], reading: Reading) -> int:
    source, target = fit(reading.src, stated[0]), fit(reading.tgt, stated[1])
    return source + target if source and target else 0


def _declared_splits(config: dict[str, Any], files: list[str]) -> Splits:
    folder = config.get("data_dir", "").strip("/")
    prefix = f"{folder}/" if folder else ""

    def matching(patterns: str | list[str]) -> list[str]:
        listed = [patterns] if isinstance(patterns, str) else patterns
        globs = [prefix + pattern.removeprefix("./") for pattern in listed]
        return [name for glob in globs for name in files if _matches(name, glob)]

    declared = config.get("data_files")
    if not declared:
        return _splits_by_name([name for name in files if name.startswith(prefix)])
    if isinstance(declared, str) or isinstance(declared[0], str):
        return {"train": matching(declared)}
    return {split["split"]: matching(split["path"]) for split in declared}


def _matches(name: str, glob: str) -> bool:
    if "**" in glob:
        return fnmatchcase(name, glob.replace("**/", "*"))
    return fnmatchcase(name, glob) and name.count("/") == glob.count("/")  # a * stays in its folder


def _splits_by_name(files: list[str]) -> Splits:
    """Of the commonest kind of file. If none names a split, all are for training."""
    kinds = Counter(table_suffix(Path(name)) for name in files)
    files = [
        name for name in files if table_suffix(Path(name)) == max(kinds, key=kinds.__getitem__)
    ]
    splits: Splits = {}
    for name in files:
        words = re.split(r"[^a-z]+", name.lower())[::-1]  # the file's name before its folder's
        found = (split for word in words for split in SPLIT_WORDS if word in SPLIT_WORDS[split])
        if split := next(found, None):
            splits.setdefault(split, []).append(name)
    return splits or {"train": files}
