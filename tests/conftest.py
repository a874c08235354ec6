import os

# Before torch is imported: tests run side by side, and none may reach the real Hub.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"

import pytest

from nmt_gru import Translator
from nmt_gru.corpus.survey import survey
from nmt_gru.folder import Model
from nmt_gru.model.weights import weights_of
from nmt_gru.text.tokenizer import train_tokenizer
from tests.support import (
    ARCHITECTURES,
    call,
    make_pairs,
    random_network,
    train_arguments,
    write_aligned,
)


@pytest.fixture(scope="session", autouse=True)
def private_hub_cache(tmp_path_factory):
    os.environ["HF_HOME"] = str(tmp_path_factory.mktemp("hub"))


@pytest.fixture(scope="session")
def tokenizer():
    return train_tokenizer((text for pair in make_pairs(300) for text in pair), 400)


@pytest.fixture(scope="session")
def lexicon(tokenizer):
    return survey((text for pair in make_pairs(300) for text in pair), tokenizer)


@pytest.fixture(params=ARCHITECTURES)
def preferring(request, tokenizer, lexicon):
    """Makes a translator from a random network with some tokens' biases changed."""

    def make(biases=(), seed=0):
        network = random_network(request.param, vocab_size=len(tokenizer), seed=seed)
        for token, bias in dict(biases).items():
            network.output_bias.data[token] += bias
        return Translator(
            Model(network.config, weights_of(network), tokenizer, lexicon, "en", "fr")
        )

    return make


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder with the line-aligned files train, valid and test."""
    folder = tmp_path_factory.mktemp("corpus")
    pairs = make_pairs(1100)
    for split, rows in (
        ("train", pairs[:1000]),
        ("valid", pairs[1000:1020]),
        ("test", pairs[1020:]),
    ):
        write_aligned(folder / split, rows)
    return folder


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    """The run folder of a `cho` model that has learnt the toy language. Tests only read it."""
    out = tmp_path_factory.mktemp("trained") / "run"
    call(*train_arguments(corpus, out), "--steps", 250).succeeded()
    return out


@pytest.fixture(scope="session")
def trained_attention(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "attention"
    call(*train_arguments(corpus, out, preset="attention-tiny"), "--steps", 100).succeeded()
    return out
