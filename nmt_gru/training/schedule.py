"""How far a run has come, and what follows from that: the learning rate and dropout."""

from dataclasses import dataclass

from nmt_gru.config import TrainConfig

WARMUP_SHARE = 0.1  # a short run spends no more of its budget on warming up


@dataclass
class TrainState:
    """All of a run's state that is not a tensor."""

    step: int = 0
    pairs: int = 0
    tokens: int = 0  # of the target side
    seconds: float = 0.0
    position: tuple[int, ...] = (0, 0, 0)  # in the data: see `corpus.batches.Position`
    last_validation: dict[str, float] | None = None
    best_validation: dict[str, float] | None = None
    validations_since_best: int = 0


def budget_spent(config: TrainConfig, progress: TrainState, epoch_pairs: int) -> float:
    """0 at the start of a run, and 1 or more at its end."""
    if config.steps:
        return progress.step / config.steps
    if config.minutes:
        return progress.seconds / (60 * config.minutes)
    return progress.pairs / (config.epochs * epoch_pairs)


def learning_rate(config: TrainConfig, step: int, spent: float) -> float:
    """Up in a line, level, then down in a line over the last `decay` of the budget.

    `step` counts from 0, and `spent` is the share of the budget that was used before it.
    """
    assert config.learning_rate is not None
    rise = max((step + 1) / max(config.warmup_steps, 1), spent / WARMUP_SHARE)
    fall = (1 - spent) / config.decay if config.decay else 1
    return config.learning_rate * max(0, min(1, rise, fall))


def dropout_rate(config: TrainConfig, epoch: int) -> float:
    """Under "auto", dropout grows with each pass: text that is seen once cannot be overfitted."""
    if config.dropout is not None:
        return config.dropout
    return min(0.03 * epoch, 0.3)
