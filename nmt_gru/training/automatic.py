"""What "auto" comes to, for the settings that are settled once, when a run begins."""

import logging

from nmt_gru.config import Config
from nmt_gru.corpus.store import Corpus

log = logging.getLogger(__name__)

SETTLED = ("train.learning_rate", "train.softmax_samples")
LEARNING_RATES = {"gru": 0.003, "gru-torch": 0.003, "lstm": 0.003, "rnn": 0.003}


def settle(config: Config, corpus: Corpus) -> Config:
    train = config.train
    chosen: dict[str, float] = {
        "train.learning_rate": (
            1.0 if train.optimizer == "adadelta" else LEARNING_RATES[config.model.cell]
        ),
        "train.softmax_samples": 0,
    }
    chosen = {key: value for key, value in chosen.items() if config[key] is None}
    said = [f"{key} = {value:g}" for key, value in chosen.items()]
    if train.dropout is None:
        said.append("dropout that starts at 0 and grows with each epoch")
    if said:
        log.info("Chosen for this corpus and model: %s.", ", ".join(said))
    return config.changed(chosen)
