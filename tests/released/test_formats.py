"""What a release stored opens in every later one. Add a folder for a new format; change none."""

import json
import shutil
from pathlib import Path

import pytest

from nmt_gru import Translator
from nmt_gru.corpus.store import PreparedSource
from tests.support import call, metrics

TRAIN = "train", "--src", "en", "--tgt", "fr", "--device", "cpu"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.mark.parametrize("name", ["model", "run"])
def test_a_model_translates_and_scores_as_it_did(stored, name):
    expected = json.loads((stored / "expected.json").read_text("utf-8"))
    translator = Translator.load(stored / name, device="cpu")
    assert translator.translate(expected["sources"]) == expected[name]["translations"]
    found = translator.score(expected["sources"], expected["targets"])
    assert found == pytest.approx(expected[name]["log_probs"], abs=1e-3)


def test_a_run_resumes_with_its_weights_and_its_history(stored):
    run, data = stored / "run", ("--data", stored / "train", "--valid", stored / "valid")
    before = metrics(run, "valid_loss")
    log = call(*TRAIN, *data, "--out", run, "--steps", 203).succeeded().err
    assert "Resuming at step 200" in log
    assert metrics(run, "valid_loss") == before | {203: pytest.approx(before[200], abs=0.02)}


def test_a_prepared_corpus_holds_its_pairs_and_trains(stored):
    corpus = PreparedSource(stored / "prepared", "en", "fr")
    for split, name in (("train", "train"), ("validation", "valid")):
        sides = ((stored / f"{name}.{s}").read_text("utf-8").splitlines() for s in ("en", "fr"))
        assert list(corpus.pairs(split)) == list(zip(*sides, strict=True))
    options = "--init-from", stored / "model", "--steps", 1, "--out", stored / "new"
    call(*TRAIN, "--data", stored / "prepared", *options, "--set=train.dropout=0").succeeded()
    assert metrics(stored / "new", "train_loss")[1] < 1
