"""A program written against a release keeps working. Add to these lists; take nothing away."""

import inspect

import pytest
import typer

import nmt_gru
from nmt_gru.cli.app import app
from nmt_gru.cli.repl import COMMANDS as REPL_COMMANDS
from nmt_gru.config import KEYS, load_preset

RUNNING = "--device --threads --encoding"
COMMANDS = {
    "translate": "-m --model -i --input -o --output --beam --n-best --format --no-split --unwrap "
    f"--glossary --glossary-encoding --exact --type {RUNNING}",
    "serve": "-m --model --host --port --allow-host --device --threads",
    "embed": f"-m --model -i --input -o --output --plot {RUNNING}",
    "inspect": "-m --model --plot --beam",
    "repl": f"-m --model --glossary {RUNNING}",
    "score": f"-m --model --data --split -i --input {RUNNING}",
    "evaluate": "-m --model --data --split --hyp --ref --src --tgt --beam --no-split --exact "
    f"--json --plot --save {RUNNING}",
    "prepare": "--data --src --tgt --out --valid --weight --sample --vocab-size --tokenizer "
    "--encoding",
    "train": "--data --src --tgt --out --valid --preset --config --set --minutes --epochs --steps "
    f"--seed --nproc --init-from {RUNNING}",
    "distill": f"--teacher -i --input -o --output --src --tgt --back --beam {RUNNING}",
    "info": "-m --model --json",
}
# The arguments that may be given by position, in order, and then those that need their name.
# A ? marks one that may be left out.
CALLS = {
    "Translator.load": ("model?", "glossary? exact? device?"),
    "Translator.with_glossary": ("self glossary", "encoding?"),
    "Translator.translate": ("self texts", "beam? split?"),
    "Translator.n_best": ("self texts n", "beam? split?"),
    "Translator.score": ("self sources targets", ""),
    "Translator.translate_file": ("self source target", "type? beam? encoding?"),
    "Translator.embed": ("self texts", ""),
    "Translator.pieces": ("self text", ""),
    "Translator.attention": ("self text", "beam?"),
    "Translation": ("text score", ""),
    "GRU": ("input_size hidden_size num_layers? bidirectional? reset_after?", ""),
    "GRU.forward": ("self x h_0?", ""),
}
SETTINGS = {
    "data": "vocab_size max_characters max_ratio",
    "model": "architecture cell embedding_size encoder_size decoder_size context_size maxout_size "
    "encoder_layers decoder_layers heads bidirectional layer_norm tied_embeddings init",
    "train": "minutes epochs steps seed batch_tokens device_tokens optimizer learning_rate "
    "warmup_steps decay weight_decay clip_norm label_smoothing dropout variation subword_sampling "
    "softmax_samples precision valid_every patience save_minutes tensorboard",
}
PRESETS = "cho-tiny cho-small cho-large cho-paper attention-tiny attention-small attention-large"
REPL = "/beam /nbest /model /glossary /attention /pieces /score /help /quit"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_keeps_its_options(name):
    command = typer.main.get_command(app).commands[name]
    assert set(COMMANDS[name].split()) <= {flag for p in command.params for flag in p.opts}


@pytest.mark.parametrize("name", CALLS)
def test_each_call_keeps_its_arguments(name):
    owner, _, method = name.partition(".")
    assert owner in nmt_gru.__all__
    target = getattr(nmt_gru, owner)
    signature = inspect.signature(getattr(target, method) if method else target)
    in_order, by_name = (words.replace("?", "").split() for words in CALLS[name])
    bound = signature.bind(*in_order, **{word: word for word in by_name})
    assert bound.arguments == {word: word for word in in_order + by_name}
    signature.bind(**{word: 0 for word in " ".join(CALLS[name]).split() if "?" not in word})


def test_the_other_public_names_stay():
    assert "NmtGruError" in nmt_gru.__all__ and issubclass(nmt_gru.NmtGruError, Exception)
    assert {"src", "tgt"} <= set(dir(nmt_gru.Translator))
    assert set(REPL.split()) <= set(REPL_COMMANDS)
    assert {f"{part}.{key}" for part in SETTINGS for key in SETTINGS[part].split()} <= set(KEYS)
    assert [load_preset(name).preset for name in PRESETS.split()] == PRESETS.split()
