import pytest

from nmt_gru.config import TrainConfig
from nmt_gru.training.schedule import learning_rate
from tests.support import call, metrics, train_arguments


@pytest.mark.parametrize(("steps", "peak"), [(10_000, 99), (200, 20)])
def test_the_rate_rises_holds_and_falls_to_fit_the_budget(steps, peak):
    config = TrainConfig(learning_rate=2.0, warmup_steps=100, decay=0.5)
    rates = [learning_rate(config, step, step / steps) for step in range(steps)]
    assert rates.index(2) == peak and 0 < rates[0] < 0.1
    assert rates[steps // 2] == 2 and rates[steps * 3 // 4] == pytest.approx(1)
    assert rates[-1] == pytest.approx(4 / steps)


def test_budgets_in_epochs_and_minutes(corpus, tmp_path):
    call(*train_arguments(corpus, tmp_path / "a"), "--epochs", 1).succeeded()
    assert max(metrics(tmp_path / "a", "epoch").values()) == 1
    call(*train_arguments(corpus, tmp_path / "b"), "--minutes", 0.01).succeeded()
    *before, last = metrics(tmp_path / "b", "seconds").values()
    assert max(before, default=0) <= 0.6 <= last
