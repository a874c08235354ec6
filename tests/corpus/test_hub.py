"""A data set as a local folder, and the same folder served as the Hub to its real client."""

import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from nmt_gru import NmtGruError
from nmt_gru.corpus.sources import open_source
from nmt_gru.corpus.store import Corpus, PreparedSource
from tests.corpus.stand_in_hub import Hub
from tests.support import call, make_pairs, run, write_lines

PAIRS = make_pairs(130)
SHARDS = {
    "train-0": PAIRS[:50],
    "train-1": PAIRS[50:100],
    "validation-0": PAIRS[100:110],
    "test-0": [*PAIRS[110:], (None, "rien")],
}
# The command, but with no pause between tries.
IMPATIENT = """
import time, nmt_gru.cli.app
time.sleep = lambda seconds: None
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
        command = [sys.executable, "-c", IMPATIENT]
        server.run = lambda *a, **more: run(*a, command=command, env=env | more)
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
    with pytest.raises(NmtGruError, match=r"Cannot read .*train-0"):
        read(folder, "train")


def test_a_stream_that_breaks_is_taken_up_without_loss_or_repeat(hub, tmp_path):
    hub.failures["train-1.parquet"] = 8  # more than the client bears by itself
    options = "--src", "fr", "--tgt", "en", "--out", tmp_path / "out"
    assert "Trying again" in hub.run("prepare", "--data", "wmt/toy", *options).succeeded().err
    assert hub.failures["train-1.parquet"] == 0 and hub.downloads.count("train-0.parquet") == 1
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


def sided(folder, *configs):
    """Configs whose columns are called source and target. Each row says where it is from."""
    for config in configs:
        (folder / config).mkdir(parents=True)
        row = {"source": f"source of {config}", "target": f"target of {config}"}
        (folder / config / "train.jsonl").write_text(json.dumps(row))
    return folder


def test_languages_follow_from_the_configs_name(tmp_path):
    one, both = sided(tmp_path / "one", "en-de"), sided(tmp_path / "both", "de-en", "en-de")
    assert read(one, "train", "de", "en") == [("target of en-de", "source of en-de")]
    with pytest.raises(NmtGruError, match="no en-fr pair"):
        read(one, "train")
    assert read(both, "train", "en", "de") == [("source of en-de", "target of en-de")]
    assert read(f"{both}:de-en", "train", "en", "de") == [("target of de-en", "source of de-en")]


@pytest.mark.parametrize("config", ["en-fr_FR", "iwslt2017-en-fr", "eng_Latn-fra_Latn", "en-fr-CA"])
def test_a_config_is_found_under_its_usual_names(tmp_path, config):
    assert read(sided(tmp_path / "a [1]", config, "en-de"), "train")[0][0] == f"source of {config}"


def test_a_folders_table_is_read_as_the_table_is(tmp_path):
    write_lines(tmp_path / "train.tsv", ["en\tfr", '"Go\t"Va', "None\tAucun", 'on."\tdonc."'])
    assert read(tmp_path, "train") == read(tmp_path / "train.tsv", "train")
    assert len(read(tmp_path, "train")) == 3


def test_a_copy_of_one_config_is_read(folder):
    shutil.rmtree(folder / "de-en")
    assert read(folder, "train") == PAIRS[:100]
    with pytest.raises(NmtGruError, match="lacks the files"):
        read(folder, "train", "en", "de")


def test_json_and_arrow_files_are_read(tmp_path):
    import datasets

    rows = [{"translation": {"en": source, "fr": target}} for source, target in PAIRS]
    splits = {"train": datasets.Dataset.from_list(rows)}
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "saved")
    (tmp_path / "saved").rename(tmp_path / "a [1]")
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "train.json").write_text(json.dumps(rows))
    assert read(tmp_path / "a [1]", "train") == read(tmp_path / "b", "train") == PAIRS


def test_a_set_is_read_from_the_cache_when_the_hub_is_away(hub, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    command = "prepare", "--data", "wmt/toy", "--src", "en", "--tgt", "fr", "--out"
    down = hub.run(*command, "wmt/a", HF_HUB_OFFLINE="1").refused("local copy")
    assert down.err.count("wmt/toy") <= 2 and len(down.err.splitlines()) == 1
    hub.run(*command, "wmt/a").succeeded()
    hub.run(*command, "wmt/b", HF_HUB_OFFLINE="1").succeeded()
    assert list(PreparedSource(Path("wmt/b"), "en", "fr").pairs("train")) == PAIRS[:100]


def test_what_datasets_has_cached_is_read_offline(hub, tmp_path):
    cache = tmp_path / "cache" / "datasets"
    import datasets

    datasets.load_dataset(str(tmp_path / "wmt" / "toy"), "fr-en", cache_dir=str(cache))
    (cache / "toy").rename(cache / "wmt___toy")
    options = "--src", "en", "--tgt", "fr", "--out", tmp_path / "out"
    hub.run("prepare", "--data", "wmt/toy:fr-en", *options, HF_HUB_OFFLINE="1").succeeded()
    assert list(PreparedSource(tmp_path / "out", "en", "fr").pairs("train")) == PAIRS[:100]


def test_a_sets_test_sources_leave_its_training_pairs(folder, tmp_path):
    write_shard(folder / "fr-en" / "test-0.parquet", [(PAIRS[0][0], "another translation")])
    options = "--src", "en", "--tgt", "fr", "--out", tmp_path / "out"
    assert "1 also in test" in call("prepare", "--data", folder, *options).succeeded().err
