"""`nmt-gru info`."""

import json
from dataclasses import asdict

from nmt_gru.cli import options


def info(model: options.Model = None, as_json: options.Json = False) -> None:
    """Describe a model."""
    name = options.require(model)

    from nmt_gru.model.folder import load_model

    loaded = load_model(name)
    facts = {
        "src": loaded.src,
        "tgt": loaded.tgt,
        "parameters": loaded.network.count_parameters(),
        "vocab_size": len(loaded.tokenizer),
        **asdict(loaded.network.config),
    }
    if as_json:
        print(json.dumps(facts))
    else:
        for key, value in facts.items():
            print(f"{key:16} {value:,}" if type(value) is int else f"{key:16} {value}")
