"""The model folder: settings, weights, tokeniser, lexicon and a model card."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nmt_gru.config import Config, ModelConfig
from nmt_gru.errors import NmtGruError, first_line
from nmt_gru.files import damaged, read_manifest, user_path, write_file, write_manifest
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.model.shipped import DEFAULT_MODEL, shipped_models
from nmt_gru.model.weights import load_tensors, save_tensors
from nmt_gru.text.languages import language_code
from nmt_gru.text.lexicon import LEXICON, Lexicon, load_lexicon, save_lexicon
from nmt_gru.text.tokenizer import TOKENIZER, Tokenizer, load_tokenizer

FORMAT_VERSION = 2
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


class Bookmark(NamedTuple):
    """Where training left off in its data, so that a later stage reads on from there."""

    corpus_sha256: str
    position: tuple[int, ...]  # see `corpus.batches.Position`


@dataclass(frozen=True)
class Model:
    """All that it takes to translate."""

    network: Seq2Seq
    tokenizer: Tokenizer
    lexicon: Lexicon
    src: str
    tgt: str
    bookmark: Bookmark | None = None


def save_model(model: Model, folder: Path, card: str, half: bool = False) -> None:
    """Each file is replaced whole, and config.json, which marks a model folder, comes last.

    With `half`, the weights are stored in fp16.
    """
    folder.mkdir(parents=True, exist_ok=True)
    weights = model.network.state_dict()
    save_tensors(folder / WEIGHTS, {n: w.half() if half else w for n, w in weights.items()})
    write_file(folder / TOKENIZER, model.tokenizer.model)
    save_lexicon(model.lexicon, folder)
    write_file(folder / CARD, card)
    fields = {
        "src": model.src,
        "tgt": model.tgt,
        "tokenizer_sha256": model.tokenizer.checksum,
        "model": asdict(model.network.config),
        "bookmark": model.bookmark and model.bookmark._asdict(),
    }
    write_manifest(folder / CONFIG, FORMAT_VERSION, fields)


def load_model(name: str | Path | None) -> Model:
    """Load a model onto the CPU, ready to translate."""
    folder = find_model(name)
    fields = read_manifest(folder / CONFIG, FORMAT_VERSION)
    try:
        src, tgt = (_language(fields[side]) for side in ("src", "tgt"))
        checksum = fields["tokenizer_sha256"]
        config, bookmark = _model_config(fields["model"]), _bookmark(fields.get("bookmark"))
    except (KeyError, AttributeError, TypeError, ValueError, NmtGruError) as error:
        raise damaged(folder / CONFIG, error) from None
    tokenizer = load_tokenizer(folder / TOKENIZER, checksum)
    weights, header = load_tensors(folder / WEIGHTS)
    # Format 1 has no checksum, but damage seldom leaves every weight finite and small.
    if not header and not all(weight.abs().max() < 1e4 for weight in weights.values()):
        raise damaged(folder / WEIGHTS, "some weights are far too large, or no numbers")
    try:
        network = Seq2Seq(config, len(tokenizer))
        network.load_state_dict({name: w.float() for name, w in weights.items()}, assign=True)
    except RuntimeError:
        raise damaged(folder / WEIGHTS, f"its weights do not fit {CONFIG}") from None
    lexicon = load_lexicon(folder, len(tokenizer))
    return Model(network.eval(), tokenizer, lexicon, src, tgt, bookmark)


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
        read_manifest(config, FORMAT_VERSION)  # before fetching another program's gigabytes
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


def _language(code: object) -> str:
    if not isinstance(code, str):
        raise TypeError(f"{code!r} is not a language code")
    return language_code(code)


def _model_config(fields: dict[str, object]) -> ModelConfig:
    return Config().changed({f"model.{key}": value for key, value in fields.items()}).model


def _bookmark(fields: dict[str, Any] | None) -> Bookmark | None:
    if not fields:
        return None
    epoch, pool, batch = map(int, fields["position"])
    return Bookmark(fields["corpus_sha256"], (epoch, pool, batch))
