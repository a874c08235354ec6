import json
import os
import pickle
import platform
import random
import shutil
import subprocess
import sys
from ctypes import byref
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from nmt_gru import NmtGruError, Translator
from nmt_gru.backends import build
from nmt_gru.backends.library import core, usable_kernels
from nmt_gru.backends.native import CELLS, NativeBackend
from nmt_gru.backends.packing import Packer
from nmt_gru.backends.pytorch import TorchBackend
from nmt_gru.folder import Model, load_model
from nmt_gru.model.weights import network_of, weights_of
from nmt_gru.text.tokenizer import BOS, BYTES, EOS
from nmt_gru.translation.engine import Engine
from tests.support import ARCHITECTURES, ROOT, random_network, run

HERE = Path(__file__).parent
SHAPES = [
    {},
    {"bidirectional": False, "layer_norm": False, "tied_embeddings": False, "encoder_layers": 1},
    {"decoder_layers": 1, "embedding_size": 33, "encoder_size": 1, "context_size": 70},
    {"decoder_layers": 3, "encoder_layers": 3, "decoder_size": 35, "maxout_size": 65, "heads": 3},
]
on_x86_linux = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="needs x86-64 Linux"
)


@pytest.fixture
def model(tokenizer, lexicon):
    def make(architecture, cell="gru", **shape):
        network = random_network(architecture, cell, len(tokenizer), **shape)
        return Model(network.config, weights_of(network), tokenizer, lexicon, "en", "fr")

    return make


@pytest.fixture
def sources(tokenizer):
    rng = random.Random(0)
    return [rng.choices(range(BYTES.stop, len(tokenizer)), k=k) for k in (3, 0, 9, 1, 21, 9)]


def multiply(weights, bias, x, exact=False):
    packer, y = Packer(exact), np.empty((len(x), len(weights)), np.float32)
    W = packer.linear(weights, bias)
    assert core().nmt_multiply(packer.kernel, byref(W), x.ctypes.data, len(x), y.ctypes.data)
    return y


@pytest.mark.parametrize("kernel", usable_kernels())
def test_each_kernel_is_numpys_integer_product_on_odd_sizes(kernel, monkeypatch):
    monkeypatch.setenv("NMT_GRU_KERNEL", kernel)
    rng = np.random.default_rng(0)
    for _ in range(60):
        rows, inputs, outputs = rng.integers(1, (13, 100, 100))
        # Whole numbers at the ends of their ranges are rounded to themselves.
        W, x = rng.integers(-63, 64, (outputs, inputs)), rng.integers(-127, 128, (rows, inputs))
        W[:, :2], x[:, 0] = [127, 0][: min(inputs, 2)], rng.choice((-127, 127), rows)
        bias, half = rng.integers(-9, 9, outputs), rng.choice(("f2", "f4"))
        for exact in (False, True):
            found = multiply(W.astype(half), bias.astype("f4"), x.astype("f4"), exact)
            np.testing.assert_array_equal(found, x @ W.T + bias)


@pytest.mark.parametrize("kernel", usable_kernels())
def test_the_largest_products_do_not_overflow(kernel, monkeypatch):
    monkeypatch.setenv("NMT_GRU_KERNEL", kernel)
    W, x = np.array([[1] * 4096, [-1] * 4096], "f4"), np.ones((1, 4096), "f4")
    np.testing.assert_allclose(multiply(W, None, x), x @ W.T, rtol=0.01)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_backend_is_torchs(model, sources, architecture, cell, shape):
    made = model(architecture, cell, **shape)
    ours, theirs = (
        Engine(b, made.tokenizer) for b in (NativeBackend(made, 1), TorchBackend(network_of(made)))
    )
    pairs = sources, sources[::-1]
    assert ours.score(*pairs) == pytest.approx(theirs.score(*pairs), rel=1e-4)
    np.testing.assert_allclose(ours.embed(sources), theirs.embed(sources), atol=1e-4)
    for source, found in zip(sources, ours.search(sources, 3, 3), strict=True):
        exact = theirs.score([source] * 3, [hypothesis.tokens for hypothesis in found])
        paid = [hypothesis.log_prob for hypothesis in found]
        assert min(abs(a / b - 1) for a, b in zip(paid, exact, strict=True)) < 0.06  # in int8
    if architecture == "attention":
        for rounded, exact in zip(ours.align(*pairs), theirs.align(*pairs), strict=True):
            assert rounded.shape == exact.shape and abs(rounded - exact).sum() <= 0.1 * len(exact)


@pytest.mark.parametrize("name", ["en-fr", "en-fr-cho"])
def test_a_shortlist_holds_the_tokens_that_the_whole_vocabulary_prefers(name):
    made = load_model(name)
    lines = (ROOT / "README.md").read_text("utf-8").splitlines()
    sources = sorted(made.tokenizer.encode([line for line in lines if line][:24]), key=len)[::-1]
    masks, rules = np.zeros((1, len(made.tokenizer)), "f4"), np.zeros((len(sources), 1), int)
    backends = NativeBackend(made, 1), TorchBackend(network_of(made))
    ours, theirs = (backend.start(sources, masks) for backend in backends)
    tokens, likely, missed = rules + BOS, 0, 0
    for _ in range(12):
        found, exact = (beams.step(tokens, rules, np.array([EOS]), 6) for beams in (ours, theirs))
        wanted = exact.log_probs[..., 1:4] > -2.5
        held = (exact.tokens[..., 1:4, None] == found.tokens[..., None, :]).any(-1)
        likely, missed = likely + wanted.sum(), missed + (wanted & ~held).sum()
        tokens = exact.tokens[..., 1]
    assert likely > 250 and missed <= 1


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_an_empty_beam_changes_no_other(model, sources, architecture):
    made, rng = model(architecture), np.random.default_rng(0)
    masks, kept = np.zeros((1, len(made.tokenizer)), "f4"), np.array([0, 2, 3])
    backend, sources = NativeBackend(made, 1), sorted(sources, key=len, reverse=True)
    whole, ragged = (backend.start(sources, masks) for _ in range(2))
    parents = np.zeros((3, 4), int)
    for _ in range(5):
        alive = np.arange(4) < rng.integers(1, 5, (3, 1))
        whole.reorder(kept, parents)
        ragged.reorder(kept, np.where(alive, parents, -1))
        arguments = rng.integers(BYTES.stop, size=(3, 4)), parents * 0, np.array([EOS]), 2
        for expected, found in zip(whole.step(*arguments), ragged.step(*arguments), strict=True):
            np.testing.assert_array_equal(found[alive], expected[alive])
        kept, parents = np.arange(3), rng.integers(alive.sum(1, keepdims=True), size=(3, 4))


def test_a_sentence_gets_the_same_translation_and_score_in_any_job():
    lines = (ROOT / "data/sample/train.en").read_text("utf-8").splitlines()[:300]
    lines[::7] = [f"<b>{line}</b> It is 12 km, or £{n}." for n, line in enumerate(lines[::7])]
    one, many = Translator.load(threads=1), Translator.load(threads=3)
    expected = many.n_best(lines, 1)
    assert one.n_best(lines[:60][::-1], 1) == expected[:60][::-1]
    assert [one.n_best(line, 1)[0] for line in lines[:30]] == expected[:30]


@pytest.mark.parametrize("name", ["G_r.weight", "decoder.layers.1.U.0.weight", "output_bias"])
def test_a_weight_of_another_shape_never_reaches_c(model, name):
    made = model("cho")
    for weights in (
        made.weights | {name: made.weights[name][1:]},
        made.weights | {"more": np.zeros(1)},
    ):
        with pytest.raises(NmtGruError, match="do not fit"):
            NativeBackend(replace(made, weights=weights), 1)


@pytest.fixture
def exercise(model, sources, tmp_path):
    """Runs exercise.py in a process of its own, and returns its digests."""
    models = [
        model(a, c, **s)
        for a, c, s in zip(ARCHITECTURES * 2, sorted(CELLS * 2), SHAPES, strict=True)
    ]
    models += [model("attention", **SHAPES[2]), model("cho", **SHAPES[3])]
    (tmp_path / "job").write_bytes(pickle.dumps((models, [*sources, sources[4] * 7])))

    def digests(**environment):
        command = [sys.executable, HERE / "exercise.py", tmp_path / "job"]
        return json.loads(run(command=command, env=os.environ | environment).succeeded().out)

    return digests


def test_every_kernel_gives_the_same_bits(exercise):
    digests = exercise()
    assert list(digests) == usable_kernels() and len(set(digests.values())) == 1


@on_x86_linux
def test_the_sanitizers_find_nothing(exercise, tmp_path):
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    if not Path(runtime).is_absolute():
        pytest.skip("needs GCC's sanitizers")
    flags = "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-w"
    library = build.build(tmp_path / "core.so", ["gcc"], flags)
    assert exercise(NMT_GRU_CORE=str(library), LD_PRELOAD=runtime, ASAN_OPTIONS="detect_leaks=0")


def hashes(folder, compiler, *flags, emulator=()):
    """Of compare_kernels.c, for each kernel's number."""
    kernels, program = build.SOURCES.glob("kernel_*.c"), folder / compiler
    options = [flag for flag in build.FLAGS if flag != "-shared"] + ["-I", build.SOURCES, *flags]
    run(
        *options, HERE / "compare_kernels.c", *kernels, "-o", program, "-lm", command=[compiler]
    ).succeeded()
    return dict(
        line.split() for line in run(command=[*emulator, program]).succeeded().out.splitlines()
    )


@on_x86_linux
@pytest.mark.skipif(not Path("/usr/include/simde").exists(), reason="needs libsimde-dev")
def test_the_vnni_kernel_gives_the_same_bits_when_emulated(tmp_path):
    found = hashes(tmp_path, "gcc", "-DEMULATE_VNNI", "-O1", "-w")
    assert found["3"] == found["0"]


@on_x86_linux
@pytest.mark.skipif(
    not all(map(shutil.which, ("aarch64-linux-gnu-gcc", "qemu-aarch64"))),
    reason="needs gcc-aarch64-linux-gnu and qemu-user",
)
def test_the_arm_build_gives_the_same_bits_under_qemu(tmp_path):
    arm = hashes(
        tmp_path, "aarch64-linux-gnu-gcc", "-static", emulator=["qemu-aarch64", "-cpu", "max"]
    )
    assert arm["1"] == arm["0"] == hashes(tmp_path, "gcc", "-O1")["0"]


@pytest.mark.skipif(not find_spec("ziglang"), reason="needs ziglang")
@pytest.mark.parametrize("target", ["aarch64-macos", "x86_64-macos", "x86_64-windows-gnu"])
def test_it_compiles_for_other_systems(tmp_path, target):
    library = build.build(tmp_path / "core.dll", [*build.ZIG, "-target", target])
    assert b"nmt_step" in library.read_bytes()
