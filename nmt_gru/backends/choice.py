"""Which backend runs a model: the native core where it can, and otherwise torch."""

import shutil
from importlib.util import find_spec

from nmt_gru.backends.interface import Backend
from nmt_gru.backends.native import CELLS, NativeBackend
from nmt_gru.cores import count_cores
from nmt_gru.errors import missing_extra
from nmt_gru.folder import Model


def open_backend(model: Model, device: str, exact: bool, threads: int | None) -> Backend:
    # Only torch can tell whether it has a GPU, and it takes seconds to import. So ask it only where
    # a GPU's driver is installed.
    if device == "auto" and not (_has_gpu_driver() and find_spec("torch")):
        device = "cpu"
    if device.lower() != "cpu":
        device = _checked(device)
    if device.lower() == "cpu" and not exact and model.config.cell in CELLS:
        return NativeBackend(model, threads or count_cores())
    if not find_spec("torch"):
        raise missing_extra(
            "An exact search" if exact else f"The cell {model.config.cell}", "train"
        )

    import torch

    from nmt_gru.backends.pytorch import TorchBackend
    from nmt_gru.model.weights import network_of

    if threads:
        torch.set_num_threads(threads)
    return TorchBackend(network_of(model).to(device.lower()))


def _has_gpu_driver() -> bool:
    return any(map(shutil.which, ("nvidia-smi", "rocm-smi")))


def _checked(device: str) -> str:
    if not find_spec("torch"):
        raise missing_extra(f"The device {device}", "train")

    from nmt_gru.model.hardware import choose_device

    return str(choose_device(device))
