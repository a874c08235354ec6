import random

from nmt_gru.text.word_index import SCANS, WordIndex


def test_scanning_and_the_table_both_give_a_words_first_place(monkeypatch):
    monkeypatch.setattr("nmt_gru.text.word_index.COMMONEST", 5)
    rng = random.Random(0)
    words = ["".join(rng.choices("abAé", k=rng.randint(1, 3))) for _ in range(60)]
    index, lower = WordIndex(words, ignore_case=True), [word.lower() for word in words]
    for _ in range(5 * SCANS):
        word = "".join(rng.choices("abé ", k=rng.randint(0, 3)))
        assert index.get(word) == (lower.index(word) if word in lower else None)
