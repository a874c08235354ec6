import json
import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from nmt_gru.corpus import batches as batching
from nmt_gru.corpus import prepare as preparing
from nmt_gru.corpus.batches import Position, batches, split_for_memory
from nmt_gru.corpus.store import Corpus, PreparedSource
from tests.support import call, make_pairs, snapshot, write_aligned, write_lines

PAIRS = make_pairs(400)


def prepare(data, out, *options):
    return call("prepare", "--data", data, "--src", "EN", "--tgt", "fr", "--out", out, *options)


def train(data, out, src="en", tgt="fr"):
    options = "--preset", "cho-tiny", "--steps", 1, "--out", out
    return call("train", "--data", data, "--src", src, "--tgt", tgt, *options)


def stored(folder):
    return list(PreparedSource(folder, "en", "fr").pairs("train"))


def test_faults_are_dropped_from_train_only_and_counted(tmp_path):
    faults = [(None, "rien"), ("blank", " "), ("Paris", "Paris"), ("a bell", "cloche " * 30)]
    faults += [("long " * 300, "longue " * 300), ("...", "!!!"), PAIRS[0], PAIRS[1]]
    valid = [*faults[:-1], faults[2], PAIRS[49]]
    for name, pairs in (("train", PAIRS[:50] + faults), ("valid", valid)):
        records = (json.dumps({"translation": {"fr": t, "en": s}}) for s, t in pairs)
        write_lines(tmp_path / f"{name}.jsonl", records)
    options = "--valid", tmp_path / "valid.jsonl", "--vocab-size", 32_000
    log = prepare(tmp_path / "train.jsonl", tmp_path / "out", *options).succeeded().err

    corpus = Corpus(tmp_path / "out")
    assert stored(corpus.folder) == PAIRS[1:49]
    assert corpus.valid == [(source or "", target) for source, target in valid]
    counts = {"blank side": 2, "identical sides": 1, "length ratio": 1, "too long": 1}
    counts |= {"no letter or digit": 1, "duplicate": 1, "also in validation": 3}
    assert corpus.manifest.dropped == counts
    assert all(f"{count} {reason}" in log for reason, count in counts.items())
    assert len(corpus.tokenizer) < 1000 and f"{len(corpus.tokenizer)} pieces instead" in log
    assert any(f"en: {source}\n  fr: {target}\n" in log for source, target in PAIRS)


def test_without_a_validation_set_a_seeded_sample_is_held_out(tmp_path):
    write_aligned(tmp_path / "t", PAIRS)
    for out in "ab":
        prepare(tmp_path / "t", tmp_path / out).succeeded()
    first, second = Corpus(tmp_path / "a"), Corpus(tmp_path / "b")
    assert len(first.valid) == 20 and sorted(first.valid + stored(first.folder)) == sorted(PAIRS)
    assert first.manifest.content_sha256 == second.manifest.content_sha256


def test_samples_come_from_across_the_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "TOKENIZER_PAIRS", 40)
    write_aligned(tmp_path / "t", PAIRS[:200] + [(f"zebra {s}", t) for s, t in PAIRS[200:]])
    prepare(tmp_path / "t", tmp_path / "out", "--sample", 100).succeeded()
    late = [source.startswith("zebra") for source, _ in stored(tmp_path / "out")]
    assert len(late) == 100 and 35 < sum(late) < 65
    assert len(Corpus(tmp_path / "out").tokenizer.encode(["zebra"])[0]) == 1


def test_an_edited_file_is_noticed_and_a_touched_one_is_not(tmp_path):
    prepare(write_aligned(tmp_path / "t", PAIRS), tmp_path / "out").succeeded()
    write_aligned(tmp_path / "t", PAIRS)
    train(tmp_path / "out", tmp_path / "first").succeeded()
    write_aligned(tmp_path / "t", PAIRS[::-1])  # of the same size
    train(tmp_path / "out", tmp_path / "second").refused("t.en has changed", "prepare")


def test_an_interrupted_prepare_never_passes_for_finished(tmp_path, monkeypatch):
    def interrupted(*_):
        yield [b"ab", b"cd"]
        raise KeyboardInterrupt

    data, out = write_aligned(tmp_path / "t", PAIRS), tmp_path / "out"
    for _ in ("in a new folder", "over a finished corpus"):
        with monkeypatch.context() as patch:
            patch.setattr(preparing, "_tokenize", interrupted)
            assert prepare(data, out).status == 130
        train(out, tmp_path / "run").refused("has not finished")
        prepare(data, out).succeeded()


def test_a_damaged_or_reversed_corpus_is_refused(tmp_path):
    out = tmp_path / "out"
    prepare(write_aligned(tmp_path / "t", PAIRS), out).succeeded()
    train(out, tmp_path / "run", "fr", "en").refused("--src en --tgt fr")
    for name in ("tokens.bin", "offsets.bin", "valid.jsonl", "corpus.json"):
        whole = (out / name).read_bytes()
        (out / name).write_bytes(whole[:-16])
        train(out, tmp_path / "run").refused("damaged")
        (out / name).write_bytes(whole)


def test_a_users_files_are_not_overwritten(tmp_path):
    write_lines(tmp_path / "valid.jsonl", ["mine"])
    data, before = write_aligned(tmp_path / "t", PAIRS), snapshot(tmp_path)
    prepare(data, tmp_path).refused("valid.jsonl")
    assert before.items() <= snapshot(tmp_path).items()


def test_bad_options_are_refused(tmp_path):
    data, out = write_aligned(tmp_path / "t", PAIRS), tmp_path / "out"
    prepare(data, out, "--weight", 1, "--weight", 2).refused("one --weight for each")
    prepare(data, out, "--weight", 0).refused("above 0")
    prepare(data, out, "--vocab-size", 70_000).refused("65536")
    prepare(write_aligned(tmp_path / "t", [("a", "a")]), out).refused("1 identical sides")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    for name, pairs in (("a", PAIRS[:200]), ("b", PAIRS[200:390]), ("v", PAIRS[390:])):
        write_aligned(folder / name, pairs)
    options = "--data", folder / "b", "--valid", folder / "v", "--weight", 2.5, "--weight", 1
    prepare(folder / "a", folder / "out", *options).succeeded()
    return Corpus(folder / "out")


@pytest.fixture
def small_pools(monkeypatch):
    monkeypatch.setattr(batching, "POOL_PAIRS", 250)
    monkeypatch.setattr(batching, "POOL_PER_TOKEN", 0)


def test_an_epoch_shows_each_source_by_its_weight(mixed, small_pools):
    taken = islice(batches(mixed, 100, 1, Position()), 100)
    epoch = [pairs for pairs, position in taken if position.epoch == 0]
    counts = Counter(np.concatenate(epoch).tolist())
    assert Counter(counts[pair] for pair in range(200)) == {2: 100, 3: 100}
    assert {counts[pair] for pair in range(200, 390)} == {1}
    lengths = [mixed.lengths(pairs, 1) + 1 for pairs in epoch]
    assert all(85 < batch.sum() < 115 for batch in lengths)
    assert sum(b.sum() for b in lengths) > 0.93 * sum(b.max() * len(b) for b in lengths)


def test_batches_go_on_from_any_position(mixed, small_pools):
    whole = [(p.tolist(), at) for p, at in islice(batches(mixed, 300, 1, Position()), 40)]
    assert whole[-1][1].epoch >= 2
    for index, (_, position) in enumerate(whole[:-5]):
        rest = [(p.tolist(), at) for p, at in islice(batches(mixed, 300, 1, position), 5)]
        assert rest == whole[index + 1 : index + 6]


def test_parts_fit_the_device_and_lose_no_pair(mixed):
    pairs = np.array(random.Random(0).sample(range(390), 50))
    parts = split_for_memory(mixed, pairs, 40)
    assert np.concatenate(parts).tolist() == pairs.tolist()
    assert all(len(part) * (mixed.lengths(part, 1).max() + 1) <= 40 for part in parts)


def test_several_processes_clean_as_one_does(tmp_path, monkeypatch):
    data = write_aligned(tmp_path / "t", [*make_pairs(300), ("", "x"), *make_pairs(20)])
    monkeypatch.setattr("nmt_gru.corpus.prepare.ROWS_AT_ONCE", 20)
    monkeypatch.setattr("nmt_gru.cores.count_cores", lambda: 2)
    manifests = []
    for alone in (1, 1000):
        monkeypatch.setattr("nmt_gru.corpus.prepare.CHUNKS_ON_ONE_CORE", alone)
        out = tmp_path / str(alone)
        call("prepare", "--data", data, "--src", "en", "--tgt", "fr", "--out", out).succeeded()
        manifests.append(Corpus(out).manifest)
    assert manifests[0] == manifests[1] and manifests[0].dropped["blank side"] == 1


def prepare_from(pairs, folder):
    data = "--data", write_aligned(folder / "t", pairs), "--src", "en", "--tgt", "fr"
    return call("prepare", *data, "--out", folder / "out")


def test_no_held_out_source_stays_in_train_under_another_translation(tmp_path):
    prepare_from([(s, f"{t} {n}") for s, t in make_pairs(100) for n in "abc"], tmp_path).succeeded()
    corpus = PreparedSource(tmp_path / "out", "en", "fr")
    train, valid = ({s for s, _ in corpus.pairs(split)} for split in ("train", "validation"))
    assert valid and not train & valid and len(train | valid) == 100


@pytest.mark.parametrize(("ending", "told"), [(" .", True), (" l&apos; ami", True), (".", False)])
def test_tokenised_text_is_pointed_out(tmp_path, ending, told):
    outcome = prepare_from([(s, t + ending) for s, t in make_pairs(50)], tmp_path).succeeded()
    assert ("looks tokenised" in outcome.err) == told


@pytest.mark.parametrize("name", ["corpus.json", "tokens.bin", "valid.jsonl"])
def test_a_users_file_of_one_of_our_names_is_left_alone(tmp_path, name):
    (tmp_path / "out").mkdir()
    mine = write_lines(tmp_path / "out" / name, ['{"mine": 1}'])
    prepare_from(make_pairs(50), tmp_path).refused(name, "overwritten")
    assert snapshot(tmp_path / "out") == {mine: b'{"mine": 1}\n'}


@pytest.mark.parametrize("name", ["tokens.bin", "offsets.bin"])
def test_damage_at_the_same_size_is_named(tmp_path, name):
    prepare_from(make_pairs(50), tmp_path).succeeded()
    content = bytearray((tmp_path / "out" / name).read_bytes())
    content[16] ^= 1
    (tmp_path / "out" / name).write_bytes(content)
    options = "--src", "en", "--tgt", "fr", "--out", tmp_path / "run"
    call("train", "--data", tmp_path / "out", *options).refused(f"{name} is damaged")
