"""`nmt-gru info`."""

import json
from dataclasses import asdict

from nmt_gru.cli import options
from nmt_gru.shipped import DEFAULT_MODEL, shipped_models
from nmt_gru.text.output import printable


def info(model: options.Model = None, as_json: options.Json = False) -> None:
    """Describe a model, and list the shipped ones."""
    from nmt_gru.folder import load_model

    loaded = load_model(model)
    facts = {
        "model": model or DEFAULT_MODEL,
        "src": loaded.src,
        "tgt": loaded.tgt,
        "parameters": loaded.count_parameters(),
        "vocab_size": len(loaded.tokenizer),
        **asdict(loaded.config),
        "shipped_models": list(shipped_models()),
    }
    if as_json:
        print(json.dumps(facts))
    else:
        for key, value in facts.items():
            print(f"{key:18} {_shown(value)}")


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return f"{value:,}" if type(value) is int else printable(str(value))
