"""Tensors in a safetensors file, with a checksum in its header. Format 1 has no checksum."""

import json
import zlib
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from nmt_gru.files import damaged, write_file


def save_tensors(path: Path, tensors: dict[str, Tensor], **header: str) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_file(path, safetensors.torch.save(tensors, header | {"crc32": _checksum(tensors)}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the header. The file is read, not mapped: a trainer may replace it."""
    content = path.read_bytes()
    try:
        tensors = safetensors.torch.load(content)
    except SafetensorError as error:
        raise damaged(path, error) from None
    size = int.from_bytes(content[:8], "little")
    header = json.loads(content[8 : 8 + size]).get("__metadata__") or {}
    if "crc32" in header and header["crc32"] != _checksum(tensors):
        raise damaged(path, "its checksum differs")
    return tensors, header


def _checksum(tensors: dict[str, Tensor]) -> str:
    crc = 0
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, crc)
    return f"{crc:08x}"
