"""The models that come with the package."""

from pathlib import Path

DEFAULT_MODEL = "en-fr"
PAPERS_MODEL = "en-fr-cho"
SERVED_MODELS = (DEFAULT_MODEL, "fr-en")

_PACKAGE = Path(__file__).parent


def shipped_models() -> dict[str, Path]:
    """Their folders, by name. A wheel has them inside the package, and a checkout beside it."""
    home = _PACKAGE if (_PACKAGE / "checkpoints").is_dir() else _PACKAGE.parent
    configs = (home / "checkpoints").glob("*/config.json")
    return {folder.name: folder for folder in sorted(config.parent for config in configs)}
