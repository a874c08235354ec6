import json
import os

import pytest
import sentencepiece

from nmt_gru.corpus.sources import open_source
from nmt_gru.distillation import distill, teachers
from tests.support import call, make_pairs, run, toy_translation, write_lines

SOURCES = ["red door summer"] + [source for source, _ in make_pairs(60, seed=3)]


def arguments(teacher, folder, out="pairs.tsv", src="en", tgt="fr"):
    files = "-i", folder / "text", "-o", folder / out
    return "distill", "--teacher", teacher, *files, "--src", src, "--tgt", tgt


def read(path, src="en", tgt="fr"):
    return list(open_source(str(path), src, tgt, "utf-8").pairs("train"))


@pytest.fixture
def folder(tmp_path):
    write_lines(tmp_path / "text", [*SOURCES, "", SOURCES[0], "red " * 300])
    return tmp_path


@pytest.fixture
def scripted(monkeypatch):
    """A teacher that shouts, and is interrupted at the chunk that `calls` names."""
    calls = {"left": -1}

    def teach(sentences):
        calls["left"] -= 1
        if calls["left"] == 0:
            raise KeyboardInterrupt
        return [teachers.Output(f'"{s.upper()}", é'.replace("12", "19")) for s in sentences]

    monkeypatch.setattr(distill, "CHUNK", 7)
    monkeypatch.setattr(distill, "load_teacher", lambda *_: teach)
    return calls


@pytest.mark.parametrize("out", ["pairs.tsv", "pairs.csv", "pairs.jsonl"])
def test_one_of_our_models_teaches(trained, folder, out):
    assert "1 too long" in call(*arguments(trained, folder, out)).succeeded().err
    pairs = read(folder / out)
    assert len(set(pairs)) == len(pairs) > 30
    assert sum(target == toy_translation(source) for source, target in pairs) > 0.9 * len(pairs)


def test_back_translation_puts_the_text_on_the_target_side(trained, folder):
    call(*arguments(trained, folder, src="fr", tgt="en")).refused("translates en to fr", "--back")
    assert not (folder / "pairs.tsv").exists()
    call(*arguments(trained, folder, src="fr", tgt="en"), "--back").succeeded()
    assert {target for _, target in read(folder / "pairs.tsv", "fr", "en")} <= set(SOURCES)


@pytest.mark.parametrize("lost", [0, 5])
def test_a_resume_gives_the_bytes_of_an_unbroken_job(scripted, folder, lost):
    call(*arguments("x", folder, "whole.tsv")).succeeded()
    scripted["left"] = 4
    assert call(*arguments("x", folder)).status == 130
    out = folder / "pairs.tsv"
    os.truncate(out, out.stat().st_size - lost)  # as if killed while writing
    assert "after 21 sentences" in call(*arguments("x", folder)).succeeded().err
    call(*arguments("x", folder)).succeeded()
    assert out.read_bytes() == (folder / "whole.tsv").read_bytes()
    assert read(out)[0] == (SOURCES[0], f'"{SOURCES[0].upper()}", é')


def test_a_doubtful_translation_may_be_a_source_but_not_a_target(monkeypatch, tmp_path):
    outputs = [teachers.Output("un", "low score"), teachers.Output("le", "cut short")]
    monkeypatch.setattr(distill, "load_teacher", lambda *_: lambda _: outputs)
    write_lines(tmp_path / "text", ["red", "door"])
    assert "has 0 pairs" in call(*arguments("x", tmp_path)).succeeded().err
    call(*arguments("x", tmp_path, "back.tsv"), "--back").succeeded()
    assert read(tmp_path / "back.tsv") == [("un", "red")]


def test_a_changed_number_is_dropped(scripted, tmp_path):
    write_lines(tmp_path / "text", ["It is 12 km. It is 13 km."])
    assert "1 numbers or units differ" in call(*arguments("x", tmp_path)).succeeded().err
    assert [source for source, _ in read(tmp_path / "pairs.tsv")] == ["It is 13 km."]


def test_nothing_of_the_users_is_overwritten(scripted, folder):
    mine = write_lines(folder / "mine.tsv", ["a\tb"])
    call(*arguments("x", folder, "mine.tsv")).refused("exists")
    assert mine.read_text() == "a\tb\n"
    call(*arguments("x", folder)).succeeded()
    call(*arguments("y", folder)).refused("another --teacher")
    write_lines(folder / "text", SOURCES[::-1])
    call(*arguments("x", folder)).refused("other text")
    with (folder / "pairs.tsv").open("a") as file:
        file.write("my\trow\n")
    call(*arguments("x", folder)).refused("edited")


@pytest.fixture
def marian(tmp_path):
    """Random weights, with biases that make it write `porte` and then stop."""
    import torch
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    texts = (text for pair in make_pairs(300) for text in pair)
    prefix = tmp_path / "pieces"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_prefix=prefix, vocab_size=60, hard_vocab_limit=False,
        minloglevel=2,
    )  # fmt: skip
    model = sentencepiece.SentencePieceProcessor(f"{prefix}.model")
    pieces = ["</s>", "<unk>", *model.id_to_piece(list(range(3, len(model)))), "<pad>"]
    (tmp_path / "vocab.json").write_text(json.dumps({p: i for i, p in enumerate(pieces)}))
    files = f"{prefix}.model", f"{prefix}.model", str(tmp_path / "vocab.json")
    MarianTokenizer(*files, source_lang="en", target_lang="fr").save_pretrained(tmp_path / "marian")
    sizes = {"d_model": 16, "vocab_size": len(pieces), "max_position_embeddings": 512}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 16}
    pad = len(pieces) - 1
    torch.manual_seed(0)
    network = MarianMTModel(MarianConfig(**sizes, pad_token_id=pad, decoder_start_token_id=pad))
    network.final_logits_bias[0, [0, pieces.index("▁porte")]] = torch.tensor([20.0, 10.0])
    network.save_pretrained(tmp_path / "marian")
    return tmp_path / "marian"


def test_a_marian_model_teaches(marian, folder):
    call(*arguments(marian, folder, tgt="de")).refused("translates en to fr")
    call(*arguments(marian, folder)).succeeded()
    assert read(folder / "pairs.tsv")[0] == (SOURCES[0], "porte")


@pytest.mark.skipif("NMT_GRU_DOWNLOADS" not in os.environ, reason="downloads t5-small")
def test_t5_small_teaches(tmp_path):
    write_lines(tmp_path / "text", ["The house is red.", "I have 12 books."])
    online = {"env": os.environ | {"HF_HUB_OFFLINE": "0"}}
    run(*arguments("google-t5/t5-small", tmp_path), **online).succeeded()
    assert read(tmp_path / "pairs.tsv")[0] == ("The house is red.", "La maison est rouge.")
    run(*arguments("google-t5/t5-small", tmp_path, "b.tsv"), "--back", **online).refused("fr to en")
