import json
import random
import sys

import pytest

from tests.support import call, make_pairs, run, write_aligned, write_lines

SACREBLEU = [sys.executable, "-m", "sacrebleu"]
WORDS = ["l’eau", "12 m²", "…", "Été,", "a\u2028b", "fin.", "x\ry", "&amp;", "e\u0301", "de", "la"]


def noisy(lines, share, seed):
    rng = random.Random(seed)
    return [" ".join(w if rng.random() > share else "bruit" for w in x.split(" ")) for x in lines]


@pytest.fixture
def files(tmp_path):
    rng = random.Random(0)
    truth = [" ".join(rng.choices(WORDS, k=rng.randint(0, 20))) for _ in range(80)]
    texts = {"ref": truth, "other": noisy(truth, 0.1, 1)}
    texts |= {
        "good": noisy(truth, 0.2, 2),
        "like": noisy(truth, 0.2, 3),
        "bad": noisy(truth, 0.6, 4),
    }
    return {name: write_lines(tmp_path / name, lines) for name, lines in texts.items()}


def evaluate(hyps, refs, *options, tgt="fr"):
    arguments = [part for path in hyps for part in ("--hyp", path)]
    arguments += [part for path in refs for part in ("--ref", path)]
    return call("evaluate", *arguments, "--tgt", tgt, *options)


def systems(*arguments, **options):
    return json.loads(evaluate(*arguments, "--json", **options).succeeded().out)["systems"]


@pytest.mark.parametrize("names", [["ref"], ["ref", "other"]])
def test_scores_and_signatures_are_the_sacrebleu_commands(files, names):
    refs = [files[name] for name in names]
    options = "-i", files["good"], "-m", "bleu", "chrf", "-w", 8, "-l", "en-fr"
    theirs = json.loads(run(*refs, *options, command=SACREBLEU).succeeded().out)
    (ours,) = systems([files["good"]], refs)
    for metric, expected in zip(("bleu", "chrf"), theirs, strict=True):
        assert ours[metric] == pytest.approx(expected["score"], abs=1e-7)
        assert ours["signatures"][metric] == expected["signature"]


def test_the_paired_bootstrap_is_the_sacrebleu_commands(files):
    hyps = [files[name] for name in ("good", "like", "bad")]
    options = "-i", *hyps, "--paired-bs", "-f", "json"
    theirs = json.loads(run(files["ref"], *options, command=SACREBLEU).succeeded().out)
    ours = systems(hyps, [files["ref"]])
    for found, expected in zip(ours, theirs, strict=True):
        assert found["confidence"]["bleu"] == pytest.approx(expected["BLEU"]["ci"], abs=1e-4)
        assert (found["p_value"] or {}).get("bleu") == expected["BLEU"]["p_value"]
    assert ours[2]["p_value"]["bleu"] < 0.01


def test_a_system_does_not_differ_from_itself(files):
    assert systems([files["good"]] * 2, [files["ref"]])[1]["p_value"] == {"bleu": 1, "chrf": 1}
    assert "*)" not in evaluate([files["good"]] * 2, [files["ref"]]).out
    assert "*)" in evaluate([files["good"], files["bad"]], [files["ref"]]).out


def test_unequal_lengths_give_both_counts(tmp_path):
    hyp, ref = write_lines(tmp_path / "h", ["a"]), write_lines(tmp_path / "r", "abc")
    evaluate([hyp], [ref]).refused("has 1 line", "has 3")
    evaluate([write_lines(hyp, [])], [hyp]).refused("empty")


@pytest.mark.parametrize("tgt", ["zh", "zh-CN", "ZH_cn"])
def test_chinese_gets_its_tokeniser(tmp_path, tgt):
    path = write_lines(tmp_path / "zh", ["今天我们去公园散步。"])
    (result,) = systems([path], [path], tgt=tgt)
    assert result["bleu"] == pytest.approx(100) and "tok:zh" in result["signatures"]["bleu"]


def test_bleu_is_zero_without_four_words_and_says_why(tmp_path):
    path = write_lines(tmp_path / "short", ["red door"])
    (result,) = systems([path], [path])
    assert (result["bleu"], result["chrf"]) == (0, 100)
    assert "4-grams" in evaluate([path], [path]).out


def test_bleu_by_source_length_and_its_plot(tmp_path):
    target = "un deux trois quatre"
    data = write_aligned(
        tmp_path / "t", [("x " * 10, target), ("x " * 11, target), ("x " * 70, target)]
    )
    hyp = write_lines(tmp_path / "_$a^$<script>", [target, "non non non non", target])
    options = "--data", data, "--src", "en", "--plot", tmp_path / "plot.svg"
    bands = systems([hyp], [], *options)[0]["by_length"]
    assert {b["words"]: round(b["bleu"]) for b in bands} == {"1-10": 100, "11-20": 0, "51+": 100}
    plot = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert "_$a^$&lt;script&gt;" in plot and "<script>" not in plot


def test_models_are_scored_on_every_row_and_their_output_is_saved(
    trained, trained_attention, tmp_path
):
    data = write_aligned(tmp_path / "t", [*make_pairs(30, 5), ("", "un deux trois vert été")])
    options = "-m", trained, "-m", trained_attention, "--data", data, "--save", tmp_path / "out"
    results = json.loads(call("evaluate", *options, "--json").succeeded().out)["systems"]
    assert [result["name"] for result in results] == [str(trained), str(trained_attention)]
    saved = sorted((tmp_path / "out").iterdir())
    assert [r["bleu"] for r in systems(saved, [tmp_path / "t.fr"])] == [r["bleu"] for r in results]
    assert saved[0].read_text(encoding="utf-8").splitlines()[30] == ""
    assert 50 < results[0]["bleu"] < 99


@pytest.mark.parametrize(
    ("tgt", "line"),
    [*((code, "我们今天去学校上课") for code in ("zho", "cmn", "yue")), ("th", "วันนี้เราไปโรงเรียน")],
)
def test_a_script_without_spaces_scores_100_against_itself(tmp_path, tgt, line):
    text = write_lines(tmp_path / "text", [line] * 3)
    assert systems([text], [text], tgt=tgt)[0]["bleu"] == pytest.approx(100)


def test_scoring_in_chunks_changes_nothing(files, monkeypatch):
    whole = systems([files["good"], files["bad"]], [files["ref"], files["other"]])
    monkeypatch.setattr("nmt_gru.evaluation.metrics.LINES_AT_ONCE", 7)
    assert systems([files["good"], files["bad"]], [files["ref"], files["other"]]) == whole
