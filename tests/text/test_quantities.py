import random

import pytest
from babel.units import format_unit

from nmt_gru.document.facts import without_stray_signs
from nmt_gru.document.numbers import in_target
from nmt_gru.text.quantities import find_quantities, same_quantities
from nmt_gru.text.units import UNITS


@pytest.mark.parametrize(
    ("english", "french", "same"),
    [
        ("It is 12 miles away.", "C'est à 12 miles.", True),
        ("It is 12 miles away.", "C'est à 12 kilomètres.", False),
        ("It is 12 miles away.", "C'est à 19 km.", False),
        ("12 miles or 5 miles", "12 miles ou 5 km", False),
        ("Take 250 mcg.", "Prenez 250 microgrammes.", True),
        ("Take 250 mcg.", "Prenez 250 mg.", False),
        ("It holds 5 MB.", "Il contient 5 Mo.", True),
        ("It holds 5 mb.", "Il contient 5 Mo.", True),
        ("It carries 5 Mb.", "Il porte 5 Mo.", False),
        ("It carries 5 Gb.", "Il porte 5 GB.", False),
        ("It gives 5 mW.", "Il donne 5 milliwatts.", True),
        ("It gives 5 mW.", "Il donne 5 MW.", False),
        ("It cost $2.5bn.", "Il a coûté 2,5 milliards de dollars.", True),
        ("It cost $2.5bn.", "Il a coûté 2,5 millions de dollars.", False),
        ("It cost $2.5bn.", "Il a coûté 2,5 milliards d'euros.", False),
        ("It pays €45,000.", "Il paie 45 k€.", True),
        ("It pays 45 euros.", "Il paie 45 K€.", False),
        ("It cost $3.2 billion.", "Il a coûté 3,2 Md$.", True),
        ("It cost $3.2 million.", "Il a coûté 3,2 G$.", False),
        ("From $5 to $10.", "De 5 à 10 dollars.", True),
        ("It weighs 3 pounds and costs £18.", "Il pèse 3 livres et coûte 18 livres.", True),
        ("Adults: €15, children: €8", "Adultes : 15, enfants : 8 euros", False),
        ("She is nineteen.", "Elle a 19 ans.", True),
        ("She is nineteen.", "Elle a neuf ans.", False),
        ("seventy-three of thirteen hundred", "soixante-treize sur mille trois cents", True),
        ("One of hundreds came first.", "Quelqu'un est arrivé en tête.", True),
        ("2 and 2", "2", False),
        ("Some came.", "12 sont venus.", False),
    ],
)
def test_whether_two_sentences_state_the_same_quantities(english, french, same):
    assert same_quantities(english, french, "en", "fr") == same


@pytest.mark.parametrize("language", ["fr", "de", "es"])
def test_each_unit_as_cldr_writes_it_is_itself_and_no_other(language):
    rng = random.Random(0)
    for unit in UNITS:
        count = rng.randrange(2, 99)
        english = format_unit(count, unit, locale="en")
        other = rng.choice([u for u in UNITS if u.split("-")[0] != unit.split("-")[0]])
        for wanted in (unit, other):
            target = format_unit(count, wanted, locale=language)
            assert same_quantities(english, target, "en", language) == (wanted == unit), target


@pytest.mark.parametrize(
    ("french", "english"),
    [
        ("1,5 Go", "1.5 GB"),
        ("200 Ko", "200 kB"),
        ("2 To", "2 TB"),
        ("5 MB", "5 MB"),
        ("9 to", "9 to"),
        ("2 pi", "2 pi"),
    ],
)
def test_french_symbols_for_bytes_become_english_ones(french, english):
    (quantity,) = find_quantities(french, "fr")
    assert in_target(quantity, "fr", "en") == english


def test_two_may_be_put_in_other_words():
    assert same_quantities("Les deux filles", "Both girls", "fr", "en")
    assert same_quantities("deux fois plus", "twice as many", "fr", "en")
    assert not same_quantities("trois fois plus", "twice as many", "fr", "en")
    assert not same_quantities("deux euros", "both dollars", "fr", "en")


def test_french_neuf_is_a_number_only_before_a_plural():
    assert same_quantities("un vélo neuf.", "a new bicycle.", "fr", "en")
    assert not same_quantities("neuf vélos", "new bicycles", "fr", "en")


def test_a_number_keeps_one_sign():
    assert without_stray_signs("$5 is 12%", "€30% 10 $ $, 5 $ 6 %") == "€30 10 $, 5 $ 6 %"
