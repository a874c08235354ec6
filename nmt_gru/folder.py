"""The model folder: settings, weights, tokeniser, lexicon and a model card."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nmt_gru.config import Config, ModelConfig
from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.files import damaged, read_manifest, user_path, write_file, write_manifest
from nmt_gru.shipped import DEFAULT_MODEL, shipped_models
from nmt_gru.tensors import Arrays, load_arrays, save_arrays
from nmt_gru.text.languages import language_code
from nmt_gru.text.lexicon import LEXICON, Lexicon, load_lexicon, save_lexicon
from nmt_gru.text.tokenizer import TOKENIZER, Tokenizer, load_tokenizer

FORMAT_VERSION = 2
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


@dataclass(frozen=True)
class Bookmark:
    """Where training left off in its data, so that a later stage reads on from there."""

    corpus_sha256: str
    position: tuple[int, int, int]  # see `corpus.batches.Position`


@dataclass(frozen=True)
class Model:
    """All that it takes to translate."""

    config: ModelConfig
    weights: Arrays  # named as in the network's state dict
    tokenizer: Tokenizer
    lexicon: Lexicon
    src: str
    tgt: str
    bookmark: Bookmark | None = None
    folder: Path = Path()

    def count_parameters(self) -> int:
        return sum(weight.size for weight in self.weights.values())

    def check_sides(self, pairs: Sequence[tuple[str, str]], name: str) -> None:
        """Refuse pairs whose sides are swapped, which would ruin a score or a model."""
        sample, in_target = pairs[:: 1 + len(pairs) // 100], self.lexicon.is_in_target_language
        swapped = sum(in_target(source) and not in_target(target) for source, target in sample)
        if 3 * swapped > len(sample):
            raise NmtGruError(
                f"The sides of {name} are swapped: what is read as {self.src} is {self.tgt}. "
                "Give a table a header row that names each column's language, or rename the files."
            )

    def misfit(self) -> NmtGruError:
        return damaged(self.folder / WEIGHTS, f"its weights do not fit {CONFIG}")


@dataclass(frozen=True)
class _Manifest:
    src: str
    tgt: str
    tokenizer_sha256: str
    model: dict[str, Any]
    bookmark: Bookmark | None = None


def save_model(model: Model, folder: Path, card: str) -> None:
    """Each file is replaced whole, and config.json, which marks a model folder, comes last."""
    folder.mkdir(parents=True, exist_ok=True)
    save_arrays(folder / WEIGHTS, model.weights)
    write_file(folder / TOKENIZER, model.tokenizer.model)
    save_lexicon(model.lexicon, folder)
    write_file(folder / CARD, card)
    fields = model.src, model.tgt, model.tokenizer.checksum, asdict(model.config), model.bookmark
    write_manifest(folder / CONFIG, FORMAT_VERSION, _Manifest(*fields))


def load_model(name: str | Path | None) -> Model:
    folder = find_model(name)
    manifest = read_manifest(folder / CONFIG, FORMAT_VERSION, _Manifest)
    try:
        src, tgt = language_code(manifest.src), language_code(manifest.tgt)
        config = Config().changed({f"model.{k}": v for k, v in manifest.model.items()}).model
    except NmtGruError as error:
        raise damaged(folder / CONFIG, error) from None
    tokenizer = load_tokenizer(folder / TOKENIZER, manifest.tokenizer_sha256)
    weights, header = load_arrays(folder / WEIGHTS)
    # Format 1 has no checksum, but damage seldom leaves every weight finite and small.
    if not header and not all(abs(w.astype("f4")).max(initial=0) < 1e4 for w in weights.values()):
        raise damaged(folder / WEIGHTS, "some weights are far too large, or no numbers")
    lexicon = load_lexicon(folder, len(tokenizer))
    return Model(config, weights, tokenizer, lexicon, src, tgt, manifest.bookmark, folder)


def find_model(name: str | Path | None) -> Path:
    """The folder that MODEL stands for: itself, a run's best model, a shipped model or a download.

    None is the default model, whatever folders the working directory has.
    """
    return _local_folder(name) or _download(str(name))


def config_path(name: str) -> Path:
    """MODEL's config.json, which may be another program's. Nothing else is downloaded."""
    folder = _local_folder(name)
    return folder / CONFIG if folder else _fetch(name, CONFIG)


def _local_folder(name: str | Path | None) -> Path | None:
    """None if the name can only be that of a Hub repository."""
    shipped = shipped_models()
    if name is None:
        if DEFAULT_MODEL not in shipped:
            raise NmtGruError(f"The model {DEFAULT_MODEL} is missing. Install nmt-gru again.")
        return shipped[DEFAULT_MODEL]
    path = user_path(name)
    for folder in (path, path / "best", path / "last"):
        if (folder / CONFIG).is_file():
            return folder
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    if path.exists():
        raise NmtGruError(
            f"{name} holds no model. Name a model folder, which has a {CONFIG}, "
            "or a run folder that has saved at least once."
        )
    # `runs/typo` is a mistyped path, not a repository, if there is a folder called `runs`.
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(name)) or path.parent.exists():
        raise NmtGruError(
            f"There is no model at {name}. Name a model folder, a run folder or a shipped model "
            f"({', '.join(shipped)})."
        )
    return None


def _download(repository: str) -> Path:
    config = _fetch(repository, CONFIG)
    try:
        read_manifest(
            config, FORMAT_VERSION, _Manifest
        )  # before fetching another program's gigabytes
    except NmtGruError as error:
        raise NmtGruError(
            f"{repository} holds no nmt-gru model that we can open: {error}"
        ) from None
    for file in (TOKENIZER, LEXICON, WEIGHTS):
        _fetch(repository, file, revision=config.parent.name)
    return config.parent


def _fetch(repository: str, file: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise NmtGruError(
            f"{repository} is not a folder, and no model of that name could be fetched "
            f"from the Hugging Face Hub: {first_line(error)}"
        ) from None
