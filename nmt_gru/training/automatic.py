"""What "auto" comes to when a run begins."""

import logging

from nmt_gru.config import Config

log = logging.getLogger(__name__)

# From a sweep for each cell, with `cho` on Multi30k.
LEARNING_RATES = {"gru": 0.003, "gru-torch": 0.003, "lstm": 0.004, "rnn": 0.003}
# In fine-tuning: the share of that rate, and the pull back to the parent. docs/training.md has why.
TUNING_RATE, TUNING_ANCHOR = 0.1, 0.02


def suitable_learning_rate(config: Config) -> float:
    if config.train.optimizer == "adadelta":
        return 1.0
    depth = min(config.model.encoder_layers, config.model.decoder_layers)
    # The changes to residual layers add up.
    return round(LEARNING_RATES[config.model.cell] / depth**0.5, 4)


def settle(config: Config, tuning: bool) -> Config:
    """Fix the learning rate and the anchor, so that a resumed run keeps them, and say what was
    chosen. `tuning` is whether a trained model is about to learn new text."""
    careful = tuning and config.train.learning_rate is None
    if config.train.learning_rate is None:
        rate = suitable_learning_rate(config) * (TUNING_RATE if tuning else 1)
        config = config.changed({"train.learning_rate": round(rate, 6)})
        log.info("The learning rate will peak at %g.", config.train.learning_rate)
    if config.train.anchor is None:
        config = config.changed({"train.anchor": TUNING_ANCHOR if careful else 0})
        if careful:
            log.info("The weights will be held near the parent's, so that it forgets little.")
    if config.train.dropout is None:
        log.info("Dropout starts at 0, and grows with each epoch.")
    return config
