import random
import re

import pytest

from nmt_gru.document.hours import french_hours
from nmt_gru.document.spans import protect


@pytest.fixture
def read(echo):
    return lambda french: echo(f"la porte {french}", src="fr", tgt="en", swapped=True)[9:]


@pytest.mark.parametrize(
    ("french", "expected"),
    [
        ("ferme 17h30 ou 9 h 05", "ferme 17:30 ou 9:05"),
        ("ouvre vers 8 heures", "ouvre vers 8:00"),
        ("ouvre dès 8 heures 15", "ouvre dès 8:15"),
        ("ouvre avant 10h", "ouvre avant 10:00"),
        ("ouvre entre 9h et 17h30", "ouvre entre 9:00 et 17:30"),
        ("ouvre 9h-12h", "ouvre 9:00-12:00"),
        ("ouvre, il est plus de 20h30", "ouvre, c'est plus de 20:30"),
        ("ouvre 7 heures 15 du matin", "ouvre 7:15 du matin"),
        ("ouvre 7h du matin", "ouvre 7 heures du matin"),
    ],
)
def test_a_time_of_day_gets_a_colon(read, french, expected):
    assert read(french) == expected


@pytest.mark.parametrize(
    ("french", "expected"),
    [
        ("ouvre pendant 1h30", "ouvre pendant 1 heure et 30 minutes"),
        ("dure env. 0h45", "dure environ 45 minutes"),
        ("dure entre 2h et 3h01", "dure entre 2 heures et 3 heures et 1 minute"),
        ("a 1h15 de retard", "a 1 heure et 15 minutes de retard"),
        ("valable 72 h", "valable 72 heures"),
        ("valable 24h", "valable 24 heures"),
        ("ouvre 24h/24 et 7j/7", "ouvre 24 heures par jour et 7 jours par semaine"),
    ],
)
def test_a_length_of_time_is_spelt_out(read, french, expected):
    assert read(french) == expected


@pytest.mark.parametrize(
    ("french", "hours"),
    [
        ("Le 9 mars 2010 à 12 heures", ["12:00"]),
        ("FERMETURE À 18H30", ["18:30"]),
        ("La séance dure de 9h à 12h", ["9:00", "12:00"]),
        ("C'est à 2h de Paris", []),
        ("Elle tient jusqu'à 8 heures", []),
        ("Il attend de 2 à 3 heures", []),
        ("C'est limité à 20 heures", []),
        ("Un vol de 2 heures 30", []),
        ("Il part à 8 heures et demie", []),
        ("Il roule à 50 km/h, à 5 ha ou à 3 h 21 min", []),
    ],
)
def test_what_may_be_a_length_is_never_made_a_time_of_day(french, hours):
    parts = protect([french], lambda text: french_hours(text, "fr"))
    assert [part.text for part in parts if not isinstance(part, str)] == hours


@pytest.mark.parametrize(
    ("french", "expected"),
    [
        ("Il est 9h.", "C'est 9:00."),
        ("IL EST 9H, PARTONS", "C'EST 9:00, PARTONS"),
        ("Il était déjà minuit", "C'était déjà minuit"),
        ("Ici il sera bientôt 18 heures", "Ici ce sera bientôt 18:00"),
        ("Lorsqu’il est 9:30", "Lorsque c'est 9:30"),
        ("S'il est neuf heures", "Si c'est neuf heures"),
        ("Il est 2e", "Il est 2e"),
        ("Il est à 9h", "Il est à 9:00"),
        ("Il est une heureuse exception", "Il est une heureuse exception"),
        ("Il est deux heures en retard", "Il est deux heures en retard"),
        ("Le péril est 2 heures plus tard", "Le péril est 2 heures plus tard"),
    ],
)
def test_only_the_il_that_tells_the_time_is_made_impersonal(french, expected):
    parts = protect([french], lambda text: french_hours(text, "fr"))
    assert "".join(getattr(part, "text", part) for part in parts) == expected


def test_other_languages_are_left_alone():
    assert not list(french_hours("in 48h, at 17h30", "en"))


def test_no_figure_is_lost_or_moved(read):
    def figures(text):
        return [int(digits) for digits in re.findall("[0-9]+", text) if int(digits)]

    rng = random.Random(1)
    words = ["vers", "pendant", "dure de", "et", "-", "du matin", "de route", "la porte"]
    for _ in range(300):
        forms = ("{}h", "{} h {:02}", "{}h{:02}", "{} heures", "{} heures {:02}")
        hours = (rng.choice(forms).format(rng.randrange(30), rng.randrange(60)) for _ in range(3))
        french = " ".join(f"{rng.choice(words)} {hour}" for hour in hours)
        assert figures(read(french)) == figures(french)
