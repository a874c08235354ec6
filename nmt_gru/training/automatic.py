"""What "auto" comes to when a run begins."""

import logging

from nmt_gru.config import Config

log = logging.getLogger(__name__)

# From a sweep for each cell, with `cho` on Multi30k.
LEARNING_RATES = {"gru": 0.003, "gru-torch": 0.003, "lstm": 0.004, "rnn": 0.003}


def suitable_learning_rate(config: Config) -> float:
    if config.train.optimizer == "adadelta":
        return 1.0
    depth = min(config.model.encoder_layers, config.model.decoder_layers)
    # The changes to residual layers add up.
    return round(LEARNING_RATES[config.model.cell] / depth**0.5, 4)


def settle(config: Config) -> Config:
    """Fix the learning rate, so that a resumed run keeps it, and say what was chosen."""
    if config.train.learning_rate is None:
        config = config.changed({"train.learning_rate": suitable_learning_rate(config)})
        log.info("The learning rate will peak at %g.", config.train.learning_rate)
    if config.train.dropout is None:
        log.info("Dropout starts at 0, and grows with each epoch.")
    return config
