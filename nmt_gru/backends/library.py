"""The native core's library, with the structures of core/core.h. A call releases Python's lock."""

import ctypes
import os
from ctypes import POINTER, Structure, c_float, c_int, c_int32, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from nmt_gru.errors import NmtGruError

KERNELS = ("plain", "neon", "avx2", "vnni")  # in the core's order, the slowest first


def _fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    return [(name, kind) for names, kind in groups for name in names.split()]


class Floats(Structure):
    _fields_ = _fields(("data", c_void_p), ("is_half", c_int32))


class Linear(Structure):
    _fields_ = _fields(("panels", c_void_p), ("outputs inputs is_exact", c_int32))


class Norm(Structure):
    _fields_ = _fields(("gain bias", c_void_p))


class Layer(Structure):
    _fields_ = _fields(("W U U_h C", Linear), ("norm", Norm))


class Network(Structure):
    _fields_ = _fields(
        ("kernel vocabulary embedding_size encoder_size decoder_size context_size", c_int32),
        ("maxout_size encoder_layers decoder_layers heads reserved", c_int32),
        ("embedding_scale", c_float),
        ("source_table target_table", Floats),
        ("forwards backwards layers", POINTER(Layer)),
        ("V V_prime query key value O O_c G_r", Linear),
        ("output_norm", Norm),
        ("exact_G_l", Linear),
        ("G_l signs", c_void_p),
        ("mean_scale", c_float),
    )


class StepCall(Structure):
    _fields_ = _fields(
        ("tokens rules masks watched", c_void_p),
        ("watched_count k", c_int32),
        ("log_probs best attention", c_void_p),
    )


# Each function's result and arguments: i for an int, f for a float, n for a size, p for a pointer.
_SIGNATURES = {
    "kernels": "i",
    "rows_bytes": "nii",
    "panels_bytes": "niii",
    "quantize": "iippiip",
    "signs_bytes": "nii",
    "signs": "fipiip",
    "pack": "-pp",
    "pack_exact": "-ppp",
    "multiply": "iippip",
    "start": "ppippp",
    "step": "ipp",
    "reorder": "ipiipp",
    "free": "-p",
}


@cache
def core() -> ctypes.CDLL:
    """NMT_GRU_CORE names another build of it, for tests."""
    name = "core.dll" if os.name == "nt" else "libcore.so"
    try:
        library = ctypes.CDLL(os.environ.get("NMT_GRU_CORE") or str(Path(__file__).with_name(name)))
    except OSError as error:
        in_clone = (Path(__file__).parents[2] / "setup.py").exists()
        cure = "In this clone, run: pip install -e ." if in_clone else "Install nmt-gru again."
        raise NmtGruError(f"The native core is missing ({error}). {cure}") from None
    types: dict[str, Any] = {"i": c_int, "f": c_float, "n": c_size_t, "p": c_void_p, "-": None}
    for name, signature in _SIGNATURES.items():
        function = getattr(library, f"nmt_{name}")
        function.restype, *function.argtypes = (types[letter] for letter in signature)
    return library


def usable_kernels() -> list[str]:
    return [name for bit, name in enumerate(KERNELS) if core().nmt_kernels() >> bit & 1]


def chosen_kernel() -> int:
    """The fastest, unless NMT_GRU_KERNEL names another."""
    usable = usable_kernels()
    if (name := os.environ.get("NMT_GRU_KERNEL") or usable[-1]) not in usable:
        raise NmtGruError(f"NMT_GRU_KERNEL is {name!r}, but this CPU runs {', '.join(usable)}.")
    return KERNELS.index(name)
