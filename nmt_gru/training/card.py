"""The model card that is saved with each model."""

import re

from nmt_gru.config import Config
from nmt_gru.corpus.store import Corpus
from nmt_gru.folder import Model
from nmt_gru.text.output import printable
from nmt_gru.training.schedule import TrainState


def model_card(
    model: Model, config: Config, corpus: Corpus, progress: TrainState, parent: str | None
) -> str:
    shape = model.config
    data = ", ".join(
        f"{_literal(source['name'])} ({source['pairs']:,} pairs)"
        for source in corpus.manifest.sources
    )
    scores = "not validated at this step"
    if progress.last_validation and progress.last_validation["step"] == progress.step:
        scores = "loss {valid_loss:.3f}, greedy BLEU {valid_bleu:.2f}".format(
            **progress.last_validation
        )
    lineage = (
        f"- Parent: {_literal(parent)}, whose card gives its data and terms\n"
        if parent and parent != "?"
        else ""
    )
    return f"""\
---
language: ["{model.src}", "{model.tgt}"]
library_name: nmt-gru
pipeline_tag: translation
---
# {model.src} to {model.tgt} translator

A recurrent encoder-decoder. To use it: `nmt-gru translate -m THIS_FOLDER "Some text."`

- Architecture: `{shape.architecture}`, with the `{shape.cell}` cell
- Size: {model.count_parameters():,} parameters, {len(model.tokenizer):,} pieces
{lineage}- Data: {data}
- Training: {progress.step:,} steps, {progress.tokens:,} target tokens, seed {config.train.seed}
- Validation ({len(corpus.valid):,} pairs): {scores}

It makes mistakes, most of all on text unlike its training data.
"""


def _literal(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"([\\`*_\[\]<>&#!|~])", r"\\\1", printable(" ".join(text.split())))
