import pytest

from nmt_gru import NmtGruError
from nmt_gru.config import KEYS, Config, load_preset, parse_assignments, read_config
from tests.support import ROOT


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("train.learning_rte=0.01", "train.learning_rte. Did you mean train.learning_rate?"),
        ("dropout=0.1", "Did you mean train.dropout?"),
        ("train.dropout=1.5", "from 0 to 0.9"),
        ("train.learning_rate=nan", "a number"),
        ("train.steps=1.5", "a whole number"),
        ("train.steps=true", "a whole number"),
        ("model.cell=qrnn", "one of gru, gru-torch, lstm, rnn"),
        ("model.layer_norm=maybe", "true or false"),
        ("train.dropout", "SECTION.KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_explained(assignment, message):
    with pytest.raises(NmtGruError) as error:
        parse_assignments([assignment])
    assert message in str(error.value)


def test_values_may_be_written_as_people_write_them():
    texts = ["train.learning_rate = 1E-3", "model.cell=LSTM", "model.layer_norm=False"]
    texts += ["train.dropout=auto", "train.decay=.5", "train.batch_tokens=24_000"]
    assert list(parse_assignments(texts).values()) == [0.001, "lstm", False, None, 0.5, 24_000]


def test_a_config_survives_being_written(tmp_path):
    config = load_preset("cho-paper").changed({"train.steps": 7})
    (tmp_path / "config.toml").write_text(config.to_toml())
    preset, changes = read_config(tmp_path / "config.toml")
    assert Config(preset).changed(changes) == config


def test_a_run_has_one_budget():
    config = Config().changed({"train.steps": 7}).changed({"train.minutes": 2})
    assert (config.train.minutes, config.train.epochs, config.train.steps) == (2, 0, 0)
    with pytest.raises(NmtGruError, match="only one budget"):
        Config().changed({"train.steps": 7, "train.minutes": 2})


def test_the_manual_describes_every_setting():
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [key for key in KEYS if f"`{key}`" not in manual] == []
