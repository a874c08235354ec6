import json
import logging
import os
import pickle
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from nmt_gru import NmtGruError, Translator
from nmt_gru.folder import load_model
from nmt_gru.text.tokenizer import BYTES, EOS
from nmt_gru.translation.clauses import cut_at_clauses, left_open
from nmt_gru.translation.doubts import Doubter
from nmt_gru.translation.search import Hypothesis
from tests.support import WORDS, make_pairs, run, toy_translation


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("nmt_gru"), "propagate", True)
    return caplog


@pytest.mark.parametrize("model", ["trained", "trained_attention"])
def test_batch_size_and_order_change_nothing(request, model):
    rng, translator = random.Random(0), Translator.load(request.getfixturevalue(model))
    lines = [" ".join(rng.choices(list(WORDS), k=k)) for k in [1, 60, *rng.sample(range(60), 38)]]
    expected = translator.translate(lines)
    assert translator.translate(lines[::-1]) == expected[::-1]
    for size in (1, 7):
        groups = [lines[start : start + size] for start in range(0, 40, size)]
        assert [text for group in groups for text in translator.translate(group)] == expected


@pytest.mark.parametrize("n", [5, 6])
def test_n_best_are_distinct_and_best_first(preferring, n):
    (found,) = preferring().n_best("Yes.", n, beam=5)
    assert len(set(found)) == n
    assert [t.score for t in found] == sorted((t.score for t in found), reverse=True)


@pytest.mark.parametrize(
    "favourite", [b"", b"\n", b"\r", b" ", b"\xc3", b"\xa9", b"\xe2\x80\xa8", b"\xef\xbf\xbd"]
)
@pytest.mark.parametrize("beam", [1, 5])
def test_any_model_writes_one_valid_line_that_is_not_blank(preferring, favourite, beam):
    translator = preferring({BYTES[byte]: 50 for byte in favourite} or {EOS: 50})
    for found in translator.n_best(["red door", "a?"], beam, beam=beam):
        for translation in found:
            assert translation.text.strip() and "\ufffd" not in translation.text
            assert len(translation.text.splitlines()) == 1


def test_a_model_that_never_ends_is_capped_and_reported(preferring, tokenizer, warnings):
    words = [token for (token,) in tokenizer.encode(list(WORDS))]
    found = preferring(dict.fromkeys(words, 50)).translate(["red", "red " * 20])
    assert [len(text.split()) for text in found] == [12, 50]
    assert "2 translation(s) hit the length cap" in warnings.text


def test_a_diverged_model_is_an_error(preferring):
    with pytest.raises(NmtGruError, match="diverged"):
        preferring({EOS: float("nan")}).translate(["red"])


def test_the_python_interface(trained):
    translator = Translator.load(trained)
    assert (translator.src, translator.tgt) == ("en", "fr")
    assert translator.translate(["red door", " ", ""]) == ["porte rouge", " ", ""]
    assert translator.translate("red door") == "porte rouge"  # not a list of characters
    assert translator.translate([]) == []
    right, wrong = translator.score(["red door"] * 2, ["porte rouge", "rouge porte"])
    assert wrong < right - 1
    assert translator.n_best("red door", 1)[0][0].score == pytest.approx(right / 3, abs=0.02)
    with pytest.raises(TypeError, match="NoneType"):
        translator.translate([None])
    with pytest.raises(NmtGruError, match="from 1 to 200"):
        translator.translate("red", beam=0)
    with pytest.raises(NmtGruError, match="2 sources and 1 targets"):
        translator.score(["a", "b"], ["c"])


def test_threads_can_share_a_translator(trained):
    translator, lines = Translator.load(trained), [f"{word} door" for word in WORDS] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator.translate, lines)) == translator.translate(lines)


def test_the_model_needs_c_to_translate(trained, corpus):
    sources = (corpus / "test.en").read_text().splitlines()
    model = load_model(trained)

    def accuracy():
        found = Translator(model).translate(sources)
        return sum(t == toy_translation(s) for s, t in zip(sources, found, strict=True)) / len(
            found
        )

    assert accuracy() > 0.8
    model.weights["decoder.V.weight"] = 0 * model.weights["decoder.V.weight"]
    assert accuracy() < 0.05


@pytest.mark.parametrize("text", ["one two three, " * 200, "red " * 3000, "é🍰" * 2000])
@pytest.mark.parametrize("limit", [16, 150])
def test_a_long_line_is_cut_without_loss(tokenizer, text, limit):
    (tokens,) = tokenizer.encode([text.strip()])
    parts = list(cut_at_clauses(tokens, tokenizer, limit))
    assert max(map(len, parts)) <= limit
    texts = [tokenizer.decode(part) for part in parts]
    assert "".join(texts).replace(" ", "") == text.replace(" ", "")
    assert "," not in text or all(part.endswith(",") for part in texts)


def test_a_sentence_with_no_comma_is_cut_evenly(tokenizer):
    ((red,),) = tokenizer.encode(["red"])
    assert [len(part) for part in cut_at_clauses([red] * 18, tokenizer, 16)] == [9, 9]


def test_without_a_comma_a_part_begins_at_a_run_of_function_words(tokenizer):
    (tokens,) = tokenizer.encode(["red " * 6 + "one two " + "red " * 9 + "door"])
    parts = cut_at_clauses(tokens, tokenizer, 16, {b" one", b" two"})
    assert [tokenizer.decode(part) for part in parts] == [
        " ".join(["red"] * 6),
        "one two " + "red " * 9 + "door",
    ]


@pytest.mark.parametrize(
    ("translation", "clause", "expected"),
    [
        ("Quand il pleut.", "When it rains", "Quand il pleut"),
        ("Où est-il\u202f?", "Where is he", "Où est-il"),
        ("Quand il pleut,", "When it rains,", "Quand il pleut,"),
        ("Il pleut.", "It rains.", "Il pleut."),
    ],
)
def test_a_clause_keeps_a_stop_only_if_its_source_has_one(translation, clause, expected):
    assert left_open(translation, clause) == expected


def test_a_model_with_a_clause_limit_reads_in_parts_unless_told_not_to(trained, tmp_path):
    shutil.copytree(trained / "best", tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text())
    config["model"]["clause_tokens"] = 8
    (tmp_path / "config.json").write_text(json.dumps(config))
    whole, in_parts = Translator.load(trained), Translator.load(tmp_path)
    half = "red red red red red"
    text = f"{half} {half}"
    assert in_parts.translate(text) == " ".join([whole.translate(half)] * 2)
    assert (
        in_parts.n_best(text, 3, split=False) == whole.n_best(text, 3) != in_parts.n_best(text, 3)
    )


def test_a_fact_that_the_model_copies_is_not_hidden_from_it(trained):
    assert Translator.load(trained).translate("two red") == "rouge deux"


def test_marks_follow_their_words(trained_attention):
    translator = Translator.load(trained_attention)
    sources = [source.split() for source, _ in make_pairs(60, seed=5)]
    sources = [words for words in sources if len(set(words)) == len(words) > 2]
    found = translator.translate(" ".join((f"<b>{w[0]}</b>", *w[1:])) for w in sources)
    right = [
        f"<b>{WORDS[words[0]]}</b>" in text for words, text in zip(sources, found, strict=True)
    ]
    assert sum(right) > len(right) / 2 > 5  # by position, none would be: the first word goes last


def test_doubts_name_their_reason(trained, preferring, tokenizer):
    (sure,) = Translator.load(trained).n_best("red door", 1)[0]
    assert sure.doubts == ()
    (lost,) = preferring().n_best("red door", 1)[0]
    assert "low score" in lost.doubts
    (babble,) = preferring({BYTES[ord("q")]: 5}).n_best("red door", 1)[0]
    assert any(doubt.startswith("perhaps no word: q") for doubt in babble.doubts)


@pytest.mark.parametrize(("log_prob", "doubts"), [(-5, ()), (-6, ("low score",))])
def test_a_pair_is_as_doubtful_in_either_direction(tokenizer, lexicon, log_prob, doubts):
    doubter, sentence = Doubter(tokenizer, lexicon), SimpleNamespace(text="")
    short, long = [BYTES[ord("1")]] * 4, [BYTES[ord("1")]] * 9
    for source, target in (short, long), (long, short):
        hypothesis = Hypothesis(target, log_prob, len(target) + 1, False, np.ones(0))
        assert doubter.doubts(sentence, source, hypothesis, "") == doubts


def test_a_word_without_attention_is_doubted(tokenizer, lexicon):
    doubter = Doubter(tokenizer, lexicon)
    doubter.small_words = set()
    (source,) = tokenizer.encode(["red door summer"])
    assert doubter.uncovered(source, np.array([1, 0.01, 1, 0])) == ["door"]
    assert doubter.uncovered(source, np.ones(4)) == doubter.uncovered(source, np.ones(0)) == []
    coverages = [0, 0, 1], [0, 1, 0], [1, 1, 1]
    found = [Hypothesis([], 0, 1, False, np.array(coverage)) for coverage in coverages]
    assert [len(doubter.without_gaps(source, found, n)) for n in (1, 2)] == [1, 3]


def test_a_translator_can_be_pickled_with_its_glossary(trained):
    translator = Translator.load(trained, glossary={"door": "huis"}, device=torch.device("cpu"))
    found = pickle.loads(pickle.dumps(translator)).translate("red door")
    assert found == translator.translate("red door") and "huis" in found


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_translator_works_after_a_fork():
    program = """if True:
        import multiprocessing, torch, nmt_gru
        torch.set_num_threads(2)
        translate = nmt_gru.Translator.load(exact=True).translate
        expected = translate("It is cold.")
        def work(text): return translate(text)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(work, ["It is cold."]).get(60) == expected
    """
    run(command=[sys.executable, "-c", program]).succeeded()


def test_attention_checks_its_beam(trained_attention):
    with pytest.raises(NmtGruError, match="from 1 to 200"):
        Translator.load(trained_attention).attention("red", beam=0)
