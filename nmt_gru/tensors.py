"""Arrays in a safetensors file, with a checksum in its header. Format 1 has no checksum."""

import json
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nmt_gru.files import damaged, write_file

Arrays = dict[str, np.ndarray]


def save_arrays(path: Path, arrays: Arrays, **header: str) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_file(path, safetensors.numpy.save(arrays, header | {"crc32": _checksum(arrays)}))


def load_arrays(path: Path) -> tuple[Arrays, dict[str, str]]:
    """The arrays and the header. The file is read, not mapped: a trainer may replace it."""
    content = path.read_bytes()
    try:
        arrays = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, TypeError) as error:
        raise damaged(path, error) from None
    size = int.from_bytes(content[:8], "little")
    header = json.loads(content[8 : 8 + size]).get("__metadata__") or {}
    if "crc32" in header and header["crc32"] != _checksum(arrays):
        raise damaged(path, "its checksum differs")
    return arrays, header


def _checksum(arrays: Arrays) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].data, crc)
    return f"{crc:08x}"
