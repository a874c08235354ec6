import json
import shutil

import pytest

from nmt_gru import NmtGruError, Translator
from nmt_gru.folder import load_model
from nmt_gru.text.tokenizer import train_tokenizer
from tests.support import make_pairs


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained / "best", tmp_path / "model")


def test_a_model_folder_is_complete_and_can_move(trained, folder):
    names = {"config.json", "model.safetensors", "tokenizer.model", "README.md"}
    assert {path.name for path in folder.iterdir()} == names | {"lexicon.safetensors"}
    for path in trained.rglob("*"):
        assert not path.is_symlink()
        assert path.is_dir() or str(trained.parent).encode() not in path.read_bytes()
    texts = ["red door", "one two three"]
    assert Translator.load(folder).n_best(texts, 2) == Translator.load(trained).n_best(texts, 2)


def test_another_tokenizer_of_the_same_size_is_refused(folder):
    size = len(load_model(folder).tokenizer)
    texts = [text + " " + text[::-1] for pair in make_pairs(300) for text in pair]
    other = train_tokenizer(texts, size)
    assert len(other) == size
    (folder / "tokenizer.model").write_bytes(other.model)
    with pytest.raises(NmtGruError, match="checksum"):
        load_model(folder)


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "tokenizer.model", "lexicon.safetensors"]
)
def test_a_truncated_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(NmtGruError, match=name):
        load_model(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer nmt-gru"),
        ({"model": {"decoder_layers": 100_000_000}}, "config.json is damaged"),
        ({"src": 5}, "config.json is damaged"),
        ({"tgt": "\x1b[2J"}, "config.json is damaged"),
        ({"model": {"decoder_size": 7}}, "do not fit"),
        ({"model": {"cell": "qrnn"}}, "damaged"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(folder, change, message):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(NmtGruError, match=message):
        Translator.load(folder)


def test_a_missing_model_is_explained(tmp_path):
    with pytest.raises(NmtGruError, match="holds no model"):
        load_model(tmp_path)
    with pytest.raises(NmtGruError, match="no model at"):
        load_model(tmp_path / "typo")


def test_weights_damaged_at_the_same_size_are_named(folder):
    content = bytearray((folder / "model.safetensors").read_bytes())
    content[-400] ^= 1
    (folder / "model.safetensors").write_bytes(content)
    with pytest.raises(NmtGruError, match=r"model\.safetensors is damaged"):
        load_model(folder)
