import random

import pytest

from nmt_gru.translation.openings import closed, opened


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ('"Close it," he said.', '" Close it," he said.'),
        ("It is 'good' (\"very\").", "It is ' good' (\" very\")."),
        ('She said, "We saw "Cats" today."', 'She said, " We saw "Cats" today."'),
        ("Get 'em, they're hot.", None),
        ("Rock 'n' roll", None),
        ("(We leave.)", "( We leave.)"),
        ("(a) We leave (Tom too).", None),
        ('He wrote "你好" and "12".', None),
    ],
)
def test_a_word_is_set_off_from_what_opens_it(text, read):
    assert opened(text, "en", "") == (read or text)


def test_french_gets_guillemets_if_the_model_knows_them():
    text = 'Il dit : "Oui", et parle de l\'"affaire".'
    assert opened(text, "fr-ca", "«»") == "Il dit : « Oui », et parle de l'« affaire »."
    assert opened('"Oui"', "fr", "") == '" Oui"'


def test_a_space_that_the_target_wants_is_kept():
    assert closed("« Oui », dit-il.", '"Yes," he said.', "fr") == "« Oui », dit-il."
    assert closed('" Oui " et non', '"Yes" and no', "fr") == '"Oui " et non'
    assert closed("( a )", "( a )", "fr") == "( a )"


@pytest.mark.parametrize(("src", "tgt"), [("en", "de"), ("fr", "en")])
def test_a_copy_comes_back_as_it_was(src, tgt):
    rng = random.Random(0)
    for _ in range(300):
        marks = rng.choices(["{}", "{},", '"{}"', "'{}'", "({})", "[{}]", '("{}")'], k=4)
        words = rng.choices(["Yes", "été", "Two words", "it's so", "12"], k=4)
        text = " ".join(map(str.format, marks, words))
        assert closed(opened(text, src, "«»"), text, tgt) == text
