import pytest
import torch

from nmt_gru import NmtGruError
from nmt_gru.model.hardware import choose_device, is_out_of_memory
from nmt_gru.model.precision import tensor_cores


@pytest.mark.parametrize(
    ("capability", "usable"), [((6, 1), False), ((7, 0), False), ((8, 9), True), ((13, 0), True)]
)
def test_a_gpu_is_used_only_if_torch_has_kernels_for_it(monkeypatch, capability, usable):
    answers = {"is_available": True, "device_count": 1, "get_device_capability": capability}
    answers["get_arch_list"] = ["sm_75", "sm_80", "sm_86", "sm_120", "compute_120"]
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    assert choose_device("auto").type == ("cuda" if usable else "cpu")
    if not usable:
        with pytest.raises(NmtGruError, match="no kernels"):
            choose_device("cuda")


def test_fp32_reaches_cudnn_and_is_undone():
    before = torch.backends.cudnn.rnn.fp32_precision
    with tensor_cores("fp32"):
        assert torch.backends.cudnn.rnn.fp32_precision == "ieee" != before
    assert torch.backends.cudnn.rnn.fp32_precision == before


def test_windows_own_words_for_out_of_memory():
    assert is_out_of_memory(RuntimeError("DefaultCPUAllocator: not enough memory: you tried"))
