"""A GRU encoder-decoder translator, after Cho et al. 2014.

The names in `__all__` are the whole public Python interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nmt_gru.errors import NmtGruError

if TYPE_CHECKING:
    from nmt_gru.model.gru import GRU
    from nmt_gru.translation.translator import Translation, Translator

__all__ = ["GRU", "NmtGruError", "Translation", "Translator"]

# Imported on first use, so that `nmt-gru --help` does not wait for torch.
_HOMES = {
    "GRU": "nmt_gru.model.gru",
    "Translation": "nmt_gru.translation.translator",
    "Translator": "nmt_gru.translation.translator",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'nmt_gru' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
