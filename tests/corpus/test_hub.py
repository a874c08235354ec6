"""The real `datasets` client, on a local folder and on the same folder served as the Hub."""

import json
import os
import shutil
import sys
import threading

import pyarrow
import pyarrow.parquet
import pytest

from nmt_gru import NmtGruError
from nmt_gru.corpus.sources import open_source
from nmt_gru.corpus.store import Corpus, PreparedSource
from tests.corpus.stand_in_hub import Hub
from tests.support import make_pairs, run

PAIRS = make_pairs(130)
SHARDS = {
    "train-0": PAIRS[:50],
    "train-1": PAIRS[50:100],
    "validation-0": PAIRS[100:110],
    "test-0": [*PAIRS[110:], (None, "rien")],
}
# The command, but with no pause between tries, and with few of the client's own tries.
IMPATIENT = """
import time, datasets, nmt_gru.cli.app
time.sleep = lambda seconds: None
datasets.config.STREAMING_READ_MAX_RETRIES = 1
nmt_gru.cli.app.main()
"""


def write_shard(path, pairs, language="fr"):
    rows = [{"translation": {language: target, "en": source}} for source, target in pairs]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


@pytest.fixture
def folder(tmp_path):
    """Laid out like wmt/wmt14."""
    folder, card = tmp_path / "wmt" / "toy", "---\nconfigs:\n"
    for language in ("de", "fr"):
        (folder / f"{language}-en").mkdir(parents=True)
        for name, pairs in SHARDS.items():
            write_shard(folder / f"{language}-en" / f"{name}.parquet", pairs, language)
        card += f"- config_name: {language}-en\n  data_files:\n"
        for split in ("train", "validation", "test"):
            card += f"  - split: {split}\n    path: {language}-en/{split}-*\n"
    (folder / "README.md").write_text(card + "---\n")
    return folder


@pytest.fixture
def hub(folder, tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        env |= {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "cache")}
        # Requests for any other host end at the stand-in too.
        env |= {"http_proxy": server.url, "https_proxy": server.url, "no_proxy": "127.0.0.1"}
        server.run = lambda *a: run(*a, command=[sys.executable, "-c", IMPATIENT], env=env)
        yield server
        server.shutdown()


def read(folder, split, src="en", tgt="fr"):
    return list(open_source(str(folder), src, tgt, "utf-8").pairs(split))


def test_a_local_folder_in_both_directions(folder):
    assert read(folder, "train") == PAIRS[:100]
    assert read(folder, "validation", "de", "en") == [(t, s) for s, t in PAIRS[100:110]]
    with pytest.raises(NmtGruError, match="It has: de-en, fr-en"):
        read(folder, "train", "en", "ru")
    with pytest.raises(NmtGruError, match="It has: train, validation, test"):
        read(folder, "extra")


def test_a_rewritten_file_is_read_afresh(folder):
    assert read(folder, "validation") == PAIRS[100:110]
    write_shard(folder / "fr-en" / "validation-0.parquet", PAIRS[:3])
    assert read(folder, "validation") == PAIRS[:3]


def test_the_test_split_needs_no_training_file(folder):
    for path in folder.glob("*/train-*"):
        path.write_bytes(b"unreadable")
    assert read(folder, "test") == [*PAIRS[110:], ("", "rien")]
    with pytest.raises(NmtGruError, match="failed after 0 rows"):
        read(folder, "train")


def test_a_stream_that_breaks_is_taken_up_without_loss_or_repeat(hub, tmp_path):
    hub.failures["train-1.parquet"] = 8  # more than the client bears by itself
    options = "--src", "fr", "--tgt", "en", "--out", tmp_path / "out"
    assert "Trying again" in hub.run("prepare", "--data", "wmt/toy", *options).succeeded().err
    assert hub.failures["train-1.parquet"] == 0 and "test-0.parquet" not in hub.downloads
    swapped = [(target, source) for source, target in PAIRS]
    assert list(PreparedSource(tmp_path / "out", "fr", "en").pairs("train")) == swapped[:100]
    corpus = Corpus(tmp_path / "out")
    assert corpus.valid == swapped[100:110] and corpus.manifest.dropped == {}


def test_a_stream_that_stays_broken_ends_with_a_message(hub, tmp_path):
    hub.failures["train-1.parquet"] = 1000
    options = "--src", "en", "--tgt", "de", "--out", tmp_path / "out"
    hub.run("prepare", "--data", "wmt/toy", *options).refused("wmt/toy failed", "network")
    assert not (tmp_path / "out" / "corpus.json").exists()


def test_an_unknown_id_is_refused(hub, tmp_path):
    options = "--src", "en", "--tgt", "fr", "--out", tmp_path / "out"
    hub.run("prepare", "--data", "wmt/typo", *options).refused("wmt/typo", "Check the name")


def test_a_hub_model_is_scored_on_a_hub_test_split(hub, trained, tmp_path):
    shutil.copytree(trained / "best", tmp_path / "team" / "en-fr")
    outcome = hub.run("evaluate", "-m", "team/en-fr", "--data", "wmt/toy", "--json").succeeded()
    assert json.loads(outcome.out)["systems"][0]["bleu"] > 60
    assert {name for name in hub.downloads if "parquet" in name} == {"test-0.parquet"}
