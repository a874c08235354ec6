"""Choosing the device, and setting the process up for speed."""

import ctypes
import logging
import os
import platform
import re

import torch

from nmt_gru.errors import NmtGruError

log = logging.getLogger(__name__)


def choose_device(wanted: str | torch.device) -> torch.device:
    name = str(wanted)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
        if name == "cuda" and not _has_kernels(0):
            log.info("This build of torch has no kernels for the GPU, so the CPU is used.")
            name = "cpu"
    kind, _, index = name.lower().partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise NmtGruError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise NmtGruError(
            f"Cannot use {name}: torch {torch.__version__} sees {torch.cuda.device_count()} GPUs. "
            "Use `device` cpu, or install a CUDA build of torch."
        )
    if kind == "cuda" and not _has_kernels(int(index or 0)):
        raise NmtGruError(
            f"torch {torch.__version__} has no kernels for {name}. "
            "Use `device` cpu, or install a build of torch for an older CUDA."
        )
    return torch.device(name.lower())


def _has_kernels(gpu: int) -> bool:
    """A binary runs on later GPUs of its own generation, and PTX on every later GPU."""
    capability = torch.cuda.get_device_capability(gpu)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not builds or any(  # ROCm names its GPUs in another way
        (int(major), int(minor)) <= capability and (kind != "sm" or int(major) == capability[0])
        for kind, major, minor in builds
    )


def set_up_process(threads: int | None) -> None:
    """Process-wide settings for training. A library must leave them to its host."""
    if threads:
        torch.set_num_threads(threads)
    # Gradients that fade along a sentence become denormal numbers, which some CPUs are slow at.
    torch.set_flush_denormal(True)
    # oneDNN keeps a kernel for each shape of product. Strewn over the heap, they pin much memory.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "512")
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large blocks back to the system at once, so every step would fault them in
        # again. Keep them, but still trim: a heap that never shrinks only grows.
        M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 256 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 512 << 20)


def release_memory() -> None:
    """Hand back the gaps in the heap, which kernels that outlive their batch would keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator and cuDNN raise a plain RuntimeError.
    phrases = ("can't allocate memory", "out of memory", "not enough memory", "ALLOC_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        phrase in str(error) for phrase in phrases
    )
