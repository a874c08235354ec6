"""The paper's experiments: phrase vectors, gates, and scores for a phrase table."""

import math
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from nmt_gru import Translator
from nmt_gru.backends.pytorch import TorchBackend
from nmt_gru.folder import load_model
from nmt_gru.model.gates import trace
from nmt_gru.model.weights import weights_of
from nmt_gru.tables.phrase_table import phrases, with_score
from nmt_gru.text.tokenizer import BOS, EOS
from tests.model.equations import gru, sigmoid
from tests.support import COMMAND, WORDS, call, random_network, run, write_lines


def texts_of(svg):
    return [text.text for text in ElementTree.parse(svg).findall(".//{*}text")]


def test_the_gates_and_c_are_those_of_the_equations():
    network = random_network("cho", bidirectional=False, encoder_layers=1, layer_norm=False)
    w, source, target = weights_of(network), [5, 9, 7], [8, 6]
    found = trace(network, source, target)

    def check(name, tokens, h, context, gates):
        U = np.concatenate([w[f"{name}.U.0.weight"], w[f"{name}.U.1.weight"]])
        for token, r, z in zip(tokens, *gates, strict=True):
            e = w["embeddings.0"][token] * network.config.embedding_scale
            Wx = w[f"{name}.W.weight"] @ e + w[f"{name}.W.bias"] + context
            assert np.append(r, z) == pytest.approx(sigmoid(Wx + U @ h)[: 2 * len(h)], abs=1e-5)
            h = gru(Wx, h, U)
        return h

    h = check("encoder.forwards.0", [*source, EOS], np.zeros(6), 0, found.encoder)
    c = np.tanh(w["decoder.V.weight"] @ h + w["decoder.V.bias"])
    s_0 = np.tanh(w["decoder.V_prime.weight"] @ c + w["decoder.V_prime.bias"])[:10]
    check(
        "decoder.layers.0", [BOS, *target], s_0, w["decoder.layers.0.C.weight"] @ c, found.decoder
    )
    assert TorchBackend(network).embed([source])[0] == pytest.approx(c, abs=1e-5)


def test_embed_prints_saves_and_draws(trained, tmp_path):
    lines = [*WORDS, "", "$a$ <b> \x1b"]
    expected = Translator.load(trained).embed(lines)
    assert expected.shape == (len(lines), load_model(trained).config.context_size)
    assert Translator.load(trained).embed([]).shape == (0, expected.shape[1])
    printed = call("embed", "-m", trained, "red").succeeded().out
    assert [*map(float, printed.split())] == pytest.approx(expected[3], abs=1e-5)
    file, array, plot = write_lines(tmp_path / "a", lines), tmp_path / "a.npy", tmp_path / "a.svg"
    call("embed", "-m", trained, "-i", file, "-o", array, "--plot", plot).succeeded()
    np.testing.assert_array_equal(np.load(array), expected)
    assert texts_of(plot) == [*WORDS, "$a$ <b> \\x1b"]
    call("embed", "-m", trained, "red", "--plot", plot).succeeded()
    call("embed", "-i", file, "-o", file).refused(".npy")


def test_inspect_draws_attention_only_if_there_is_any(trained, trained_attention, tmp_path):
    plot = tmp_path / "a.svg"
    for model in (trained, trained_attention):
        assert call("inspect", "red door", "-m", model, "--plot", plot).out == "porte rouge\n"
        texts = "\n".join(texts_of(plot))
        assert "▁door" in texts and "▁rouge" in texts and texts.count("update gate") == 2
        assert ("Attention" in texts) == (model is trained_attention)
    call("inspect", " ", "--plot", plot).refused("1 to 60 pieces")


def test_a_row_gains_a_probability_and_loses_moses_spacing():
    assert with_score("a ||| b ||| 0.5 1 ||| 0-0 ||| 2 1 ||| |||", math.log(0.25)) == (
        "a ||| b ||| 0.5 1 0.25 ||| 0-0 ||| 2 1 ||| |||"
    )
    assert with_score("a ||| b", -1000) == "a ||| b ||| 3.72008e-44"
    row = "it &apos;s a well @-@ known ( &#124; ) , students&apos; hall ||| l&apos; eau ? ||| 1"
    assert phrases(row) == ["it's a well-known (|), students' hall", "l'eau ?"]


def test_score_answers_each_row_as_it_comes(trained):
    (log_p,) = Translator.load(trained).score("red door", "porte rouge")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*COMMAND, "score", "-m", trained], **pipes) as process:
        for row, answer in (
            (
                "red door ||| porte rouge ||| 1\r\n",
                f"red door ||| porte rouge ||| 1 {math.exp(log_p):.6g}\r\n",
            ),
            ("\n", "\n"),
            ("red door\tporte rouge\n", f"{log_p:.4f}\n"),
        ):
            process.stdin.write(row.encode())
            assert process.stdout.readline().decode() == answer
    assert float(run("score", "-m", trained, stdin=b"a\tb\nc\n").refused("Line 2").out) < 0
