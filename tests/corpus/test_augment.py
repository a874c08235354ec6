import random
from dataclasses import replace

import numpy as np
import pytest

from nmt_gru.config import DataConfig, TrainConfig
from nmt_gru.corpus.augment import Augmenter
from nmt_gru.corpus.batches import Position
from nmt_gru.corpus.prepare import Preparation, Text
from nmt_gru.corpus.survey import survey
from nmt_gru.text.lexicon import load_lexicon, save_lexicon
from nmt_gru.text.placeholders import MASK
from nmt_gru.text.tokenizer import PLACEHOLDERS
from tests.support import make_pairs, write_aligned

PAIRS = np.arange(200)


def named_pairs(respell=str):
    rng = random.Random(0)
    for source, target in make_pairs(300):
        name, number = "".join(rng.choices("bdklmaeiou", k=7)).title(), rng.randrange(1000, 10**6)
        yield (
            f"The {source} {name} {number:,} section Monday.",
            f"Le {number:,} {respell(name)} section {target} lundi.".replace(",", " "),
        )


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    text = Text([str(write_aligned(folder / "train", list(named_pairs())))], "en", "fr")
    return Preparation(text, DataConfig(400), folder, 1).run()


def texts(store, sides):
    return [[store.tokenizer.decode(tokens) for tokens in side] for side in sides]


def test_a_pair_varies_with_the_seed_and_the_epoch_but_not_with_its_neighbours(store):
    config = TrainConfig(subword_sampling=0.1)
    whole = Augmenter(store, config)(PAIRS, Position(3))
    assert Augmenter(store, config)(PAIRS[::-7], Position(3)) == tuple(side[::-7] for side in whole)
    assert Augmenter(store, config)(PAIRS, Position(4)) != whole
    assert Augmenter(store, replace(config, seed=2))(PAIRS, Position(3)) != whole


def test_names_and_numbers_get_the_same_mask_on_both_sides(store):
    sides = Augmenter(store, TrainConfig(variation=1))(PAIRS, Position(0))
    for source, target in zip(*texts(store, sides), strict=True):
        masks = MASK.findall(source)
        assert sorted(MASK.findall(target)) == sorted(set(masks)) and len(masks) >= 2
        assert not any(map(str.isdigit, source + target)) and "Monday" in source
    assert {token for source in sides[0] for token in source} >= set(PLACEHOLDERS[:16])


def test_subword_sampling_changes_the_pieces_and_not_the_text(store):
    plain = Augmenter(store, TrainConfig(variation=0))(PAIRS, Position(0))
    split = Augmenter(store, TrainConfig(variation=0, subword_sampling=0.3))(PAIRS, Position(0))
    assert plain[0] == [tokens.tolist() for tokens in store.sentences(PAIRS, 0)]
    assert texts(store, split) == texts(store, plain)
    assert sum(map(len, split[1])) > 1.1 * sum(map(len, plain[1]))


def test_the_lexicon_tells_names_from_words(store):
    lexicon = store.lexicon
    assert lexicon.is_name("Lovelace") and not any(
        map(lexicon.is_name, ["Monday", "Door", "zebra"])
    )
    assert lexicon.usual_case("monday") == "Monday"
    respelt = survey((t for pair in named_pairs(str.upper) for t in pair), store.tokenizer)
    assert not respelt.is_name("Lovelace")


def test_a_merged_lexicon_knows_both_texts(store):
    other = survey(["Some żubr", "Un bison"], store.tokenizer)
    merged = other.added_to(store.lexicon)
    assert {"żubr", "Monday"} <= set(merged.words) and "ż" in merged.alphabet
    assert merged.copies_names


def test_the_lexicon_knows_the_targets_words_and_the_names_that_it_copies(tokenizer, tmp_path):
    pairs = [("I see Obama in London.", "Je vois Obama à Londres.")] * 30
    save_lexicon(learnt := survey((text for pair in pairs for text in pair), tokenizer), tmp_path)
    lexicon = load_lexicon(tmp_path, len(tokenizer))
    assert lexicon.names == {"Obama"}
    assert sorted(lexicon.target_words) == ["je", "londres", "vois", "à"]
    assert np.array_equal(lexicon.target_counts, learnt.target_counts)
