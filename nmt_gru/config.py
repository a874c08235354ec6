"""The settings of a run: their types and limits, the presets, and the user's changes to them.

A key typed `... | None` may be "auto": its value then follows from the corpus and the budget.
docs/settings.md describes each key.
"""

import difflib
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import msgspec
from msgspec import Meta, inspect

from nmt_gru.errors import NmtGruError

PRESETS = Path(__file__).parent / "presets"
DEFAULT_PRESET = "cho-small"
BUDGETS = ("train.minutes", "train.epochs", "train.steps")
MAX_VOCABULARY = 65_536  # tokens are stored in 16 bits
MAX_CLAUSE_TOKENS = 150  # the work of a search grows with the square of the length

Changes = dict[str, Any]  # {"section.key": value}


Size = Annotated[int, Meta(ge=1, le=16_384)]
Depth = Annotated[int, Meta(ge=1, le=64)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]
Chance = Annotated[float, Meta(ge=0, le=0.9)]


@dataclass(frozen=True)
class DataConfig:
    vocab_size: Annotated[int, Meta(ge=320, le=MAX_VOCABULARY)] | None = None
    max_characters: Annotated[int, Meta(ge=1, le=10_000)] = 1000
    max_ratio: Annotated[float, Meta(ge=1, le=1e9)] = 3.0


@dataclass(frozen=True)
class ModelConfig:
    architecture: Literal["cho", "attention"] = "cho"
    cell: Literal["gru", "gru-torch", "lstm", "rnn"] = "gru"
    embedding_size: Size = 256
    encoder_size: Size = 256
    decoder_size: Size = 256
    context_size: Size = 256
    maxout_size: Size = 256
    encoder_layers: Depth = 1
    decoder_layers: Depth = 1
    heads: Positive = 4
    bidirectional: bool = True
    layer_norm: bool = True
    tied_embeddings: bool = True
    init: Literal["scaled", "paper"] = "scaled"
    clause_tokens: Annotated[int, Meta(ge=8, le=MAX_CLAUSE_TOKENS)] = MAX_CLAUSE_TOKENS

    @property
    def embedding_scale(self) -> float:
        """As G_l, a table needs short rows. The cells need inputs of about unit variance."""
        return self.embedding_size**0.5 if self.init == "scaled" else 1.0


@dataclass(frozen=True)
class TrainConfig:
    minutes: Amount = 0.0
    epochs: Amount = 10.0
    steps: Count = 0
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 1
    batch_tokens: Positive = 1000
    device_tokens: Positive = 8000
    optimizer: Literal["soap", "adamw", "adadelta"] = "soap"
    learning_rate: Amount | None = None
    warmup_steps: Count = 100
    decay: Share = 0.7
    weight_decay: Amount = 0.0
    anchor: Share | None = None
    clip_norm: Amount = 1.0
    label_smoothing: Chance = 0.1
    dropout: Chance | None = None
    variation: Share = 0.5
    subword_sampling: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    softmax_samples: Count = 0
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    valid_every: Count = 0
    patience: Count = 0
    save_minutes: Amount = 5.0
    tensorboard: bool = False


SECTIONS: dict[str, Any] = {"data": DataConfig, "model": ModelConfig, "train": TrainConfig}
KEYS = {f"{name}.{key.name}": key.type for name, kind in SECTIONS.items() for key in fields(kind)}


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
            raise NmtGruError("Give only one budget: `minutes`, `epochs` or `steps`.")
        if budgets:
            merged |= dict.fromkeys(BUDGETS, 0)
        merged |= layer
    return merged


def checked(key: str, value: Any) -> Any:
    """`value` as the type that `key` has, or an error that says what would be right."""
    if key not in KEYS:
        raise NmtGruError(f"Unknown setting {key}. Did you mean {nearest_key(key)}?")
    auto = value == "auto" and get_origin(KEYS[key]) is not Literal
    try:
        return msgspec.convert(None if auto else value, KEYS[key], strict=False)
    except msgspec.ValidationError:
        expected = _expected(inspect.type_info(KEYS[key]))
        raise NmtGruError(f"{key} must be {expected}, not {value!r}.") from None


def _expected(kind: inspect.Type) -> str:
    match kind:
        case inspect.UnionType(types=(first, *_)):
            return f"{_expected(first)}, or auto"
        case inspect.LiteralType(values=values):
            return "one of " + ", ".join(map(str, values))
        case inspect.IntType(ge=low, le=high) | inspect.FloatType(ge=low, le=high):
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            return (
                f"{noun} of at least {low:g}"
                if high in (None, 1e9)
                else f"{noun} from {low:g} to {high}"
            )
    return "true or false"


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
            raise NmtGruError(f"A setting is SECTION.KEY=VALUE, not {assignment!r}.")
        changes[key] = checked(key, _number(text) or text.strip("\"'").lower())
    return changes


def _number(text: str) -> str | None:
    """As JSON spells it, if Python can read it: 24_000, .5 and 1E-3 are numbers too."""
    with suppress(ValueError):
        return str(int(text) if text.replace("_", "").isdigit() else float(text))
    return None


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
