"""What "auto" comes to when a run begins."""

import logging

from nmt_gru.config import Config

log = logging.getLogger(__name__)


def suitable_learning_rate(config: Config) -> float:
    if config.train.optimizer == "adadelta":
        return 1.0
    depth = min(config.model.encoder_layers, config.model.decoder_layers)
    return round(0.003 / depth**0.5, 4)  # the changes to residual layers add up


def settle(config: Config) -> Config:
    """Fix the learning rate, so that a resumed run keeps it, and say what was chosen."""
    if config.train.learning_rate is None:
        config = config.changed({"train.learning_rate": suitable_learning_rate(config)})
        log.info("The learning rate will peak at %g.", config.train.learning_rate)
    if config.train.dropout is None:
        log.info("Dropout starts at 0, and grows with each epoch.")
    return config
