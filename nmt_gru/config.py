"""The settings of a run: their types and limits, the presets, and the user's changes to them.

A key typed `... | None` may be "auto": its value then follows from the corpus and the budget.
docs/settings.md describes each key.
"""

import difflib
import math
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from nmt_gru.errors import NmtGruError

PRESETS = Path(__file__).parent / "presets"
DEFAULT_PRESET = "cho-small"
BUDGETS = ("train.minutes", "train.epochs", "train.steps")
MAX_VOCABULARY = 65_536  # tokens are stored in 16 bits
MAX_SIZE, MAX_LAYERS = 16_384, 64
MAX_CLAUSE_TOKENS = 150  # the work of a search grows with the square of the length

Changes = dict[str, Any]  # {"section.key": value}


def number(default: float | None, low: float, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class DataConfig:
    vocab_size: int | None = number(None, 320, MAX_VOCABULARY)
    max_characters: int = number(1000, 1, 10_000)
    max_ratio: float = number(3.0, 1)


@dataclass(frozen=True)
class ModelConfig:
    architecture: Literal["cho", "attention"] = "cho"
    cell: Literal["gru", "gru-torch", "lstm", "rnn"] = "gru"
    embedding_size: int = number(256, 1, MAX_SIZE)
    encoder_size: int = number(256, 1, MAX_SIZE)
    decoder_size: int = number(256, 1, MAX_SIZE)
    context_size: int = number(256, 1, MAX_SIZE)
    maxout_size: int = number(256, 1, MAX_SIZE)
    encoder_layers: int = number(1, 1, MAX_LAYERS)
    decoder_layers: int = number(1, 1, MAX_LAYERS)
    heads: int = number(4, 1)
    bidirectional: bool = True
    layer_norm: bool = True
    tied_embeddings: bool = True
    init: Literal["scaled", "paper"] = "scaled"
    clause_tokens: int = number(MAX_CLAUSE_TOKENS, 8, MAX_CLAUSE_TOKENS)


@dataclass(frozen=True)
class TrainConfig:
    minutes: float = number(0.0, 0)
    epochs: float = number(10.0, 0)
    steps: int = number(0, 0)
    seed: int = number(1, 0, 2**32 - 1)
    batch_tokens: int = number(1000, 1)
    device_tokens: int = number(8000, 1)
    optimizer: Literal["soap", "adamw", "adadelta"] = "soap"
    learning_rate: float | None = number(None, 0)
    warmup_steps: int = number(100, 0)
    decay: float = number(0.7, 0, 1)
    weight_decay: float = number(0.0, 0)
    anchor: float | None = number(None, 0, 1)
    clip_norm: float = number(1.0, 0)
    label_smoothing: float = number(0.1, 0, 0.9)
    dropout: float | None = number(None, 0, 0.9)
    variation: float = number(0.5, 0, 1)
    subword_sampling: float = number(0.0, 0, 0.5)
    softmax_samples: int = number(0, 0)
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    valid_every: int = number(0, 0)
    patience: int = number(0, 0)
    save_minutes: float = number(5.0, 0)
    tensorboard: bool = False


SECTIONS: dict[str, Any] = {"data": DataConfig, "model": ModelConfig, "train": TrainConfig}
KEYS = {f"{name}.{key.name}": key for name, kind in SECTIONS.items() for key in fields(kind)}


@dataclass(frozen=True)
class Config:
    preset: str = DEFAULT_PRESET
    data: DataConfig = DataConfig()
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()

    def __getitem__(self, key: str) -> Any:
        section, name = key.split(".")
        return getattr(getattr(self, section), name)

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        config = self
        for key, value in merge(changes).items():
            value = checked(key, value)
            section, name = key.split(".")
            config = replace(
                config, **{section: replace(getattr(config, section), **{name: value})}
            )
        return config

    def to_toml(self) -> str:
        import tomli_w

        def spell_auto(items: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: "auto" if value is None else value for key, value in items}

        return tomli_w.dumps(asdict(self, dict_factory=spell_auto))


def merge(*layers: Mapping[str, Any]) -> Changes:
    """Lay changes over each other. A run has one budget, so a later one clears an earlier one."""
    merged: Changes = {}
    for layer in layers:
        budgets = [key for key in BUDGETS if layer.get(key)]
        if len(budgets) > 1:
            raise NmtGruError("Give only one budget: --minutes, --epochs or --steps.")
        if budgets:
            merged |= dict.fromkeys(BUDGETS, 0)
        merged |= layer
    return merged


def checked(key: str, value: Any) -> Any:
    """`value` as the type that `key` has, or an error that says what would be right."""
    if key not in KEYS:
        raise NmtGruError(f"Unknown setting {key}. Did you mean {nearest_key(key)}?")
    kind = KEYS[key].type
    if get_origin(kind) is Literal:
        if value in get_args(kind):
            return value
        expected = "one of " + ", ".join(get_args(kind))
    elif kind is bool:
        if isinstance(value, bool):
            return value
        expected = "true or false"
    else:
        base, *auto = get_args(kind) or (kind,)
        low, high = KEYS[key].metadata["range"]
        if auto and value in ("auto", None):
            return None
        if type(value) in (int, base) and math.isfinite(value) and low <= value <= high:
            return base(value)
        expected = "a whole number" if base is int else "a number"
        expected += f" of at least {low}" if high == math.inf else f" from {low} to {high}"
    raise NmtGruError(f"{key} must be {expected}, not {value!r}.")


def nearest_key(wrong: str) -> str:
    names = {key.split(".")[1]: key for key in KEYS}
    name = wrong.rpartition(".")[2].lower()
    return names[difflib.get_close_matches(name, names, n=1, cutoff=0)[0]]


def parse_assignments(assignments: Sequence[str]) -> Changes:
    """The changes asked for by `--set SECTION.KEY=VALUE`."""
    changes = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise NmtGruError(f"--set takes SECTION.KEY=VALUE, not {assignment!r}.")
        changes[key] = checked(key, _value(text.strip("\"'").lower()))
    return changes


def _value(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text, text)


def read_config(path: Path) -> tuple[str | None, Changes]:
    """The preset that a TOML file names, if any, and its changes to it."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise NmtGruError(f"{path} is not valid UTF-8 TOML: {error}.") from None
    preset = table.pop("preset", None)
    changes: Changes = {}
    for name, section in table.items():
        if isinstance(section, dict):
            changes |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            changes[name] = section
    try:
        return preset, {key: checked(key, value) for key, value in changes.items()}
    except NmtGruError as error:
        raise NmtGruError(f"{path}: {error}") from None


def load_preset(name: str) -> Config:
    names = sorted(path.stem for path in PRESETS.glob("*.toml"))
    if name not in names:
        raise NmtGruError(f"Unknown preset {name!r}. Choose one of {', '.join(names)}.")
    return Config(name).changed(read_config(PRESETS / f"{name}.toml")[1])
