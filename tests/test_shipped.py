"""The shipped models, on the text that people bring. The sentences are model-written."""

import json
import re
import shutil

import pytest

from nmt_gru import Translator
from nmt_gru.shipped import shipped_models
from tests.support import call, run, write_aligned, write_lines

EVERYDAY = {
    "Where is the station?": r"Où (est|se trouve) la gare\s\?",
    "I am tired.": r"Je suis fatiguée?\.",
    "We must protect the environment.": r"Nous devons protéger l'environnement\.",
}
# The English does not say which kind of station it is, and en-fr-cho takes the other one.
THROUGH_ONE_VECTOR = EVERYDAY | {
    "Where is the station?": r"Où (est|se trouve) la (gare|station)\s\?"
}
INTO_ENGLISH = {
    "Où est la gare ?": r"Where('s| is) the (train )?station\?",
    "Mme Okonkwo a payé 1 300,50 €.": r"M\w+\.? Okonkwo paid €1,300\.50\.",
    "Nous vendons du <b>pain</b> frais.": r"We sell fresh <b>bread</b>\.",
    "We forgot our umbrellas.": r"We forgot our umbrellas\.",
    "Elle a dit : « Nous sommes prêts. »": r'She said[:,] "We( a|\')re ready\."',
    'Il a demandé : "Où est la gare ?"': r'He asked[:,] "Where(\'s| is) the (train )?station\?"',
    "(Nous sommes prêts.)": r"\(We( a|')re ready\.\)",
    "La SNCF paie 45 k€.": r"(The )?SNCF pays (€45,000|45,000 euros)\.",
    "Il est 9h30.": r"It( i|')s 9:30\.",
    "Le film dure 1h45 et commence à 20 heures.": (
        r"The (film|movie) lasts 1 hour (and )?45 minutes and (starts|begins) at 20:00\."
    ),
}


@pytest.fixture(scope="module")
def default():
    return Translator.load()


@pytest.mark.parametrize("name", shipped_models())
def test_each_is_small_and_translates_plain_sentences(name):
    assert sum(file.stat().st_size for file in shipped_models()[name].iterdir()) <= 25_000_000
    translator = Translator.load(name)
    cases = {"en-fr": EVERYDAY, "en-fr-cho": THROUGH_ONE_VECTOR, "fr-en": INTO_ENGLISH}[name]
    for translation, pattern in zip(translator.translate(cases), cases.values(), strict=True):
        assert re.fullmatch(pattern, translation)


def test_every_command_defaults_to_en_fr_whatever_the_working_folder_holds(
    default, trained, tmp_path, monkeypatch
):
    shutil.copytree(trained / "best", tmp_path / "en-fr")
    monkeypatch.chdir(tmp_path)
    english = "We must protect the environment."
    french, data = default.translate(english), tmp_path / "pair"
    write_aligned(data, [(english, french)])
    assert call("translate", english).succeeded().out == french + "\n"
    assert run("repl", stdin=english.encode()).succeeded().out == french + "\n"
    score = float(call("score", "--data", data).succeeded().out)
    assert [score] == pytest.approx(default.score(english, french), abs=1e-3)
    (system,) = json.loads(call("evaluate", "--data", data, "--json").succeeded().out)["systems"]
    assert (system["name"], round(system["bleu"])) == ("en-fr", 100)
    info = json.loads(call("info", "--json").succeeded().out)
    assert info["architecture"] == "attention" and info["shipped_models"] == list(shipped_models())
    # A folder that is asked for by name is the user's own.
    assert json.loads(call("info", "-m", "en-fr", "--json").out)["architecture"] == "cho"


def test_swapped_sides_are_neither_scored_nor_learnt(tmp_path):
    pairs = [
        ("Le vieux pont sera fermé lundi.", "The old bridge will be closed on Monday."),
        ("Nous avons oublié nos parapluies.", "We have forgotten our umbrellas."),
        ("Elle travaille dans une petite école.", "She works in a small school."),
        ("Merci", "Thanks"),
    ]
    table = write_lines(tmp_path / "pairs.tsv", map("\t".join, pairs))
    call("evaluate", "-m", "fr-en", "--data", table).succeeded()
    call("evaluate", "--data", table).refused("swapped", "read as en is fr")
    other = write_lines(tmp_path / "more.tsv", ["Il fait froid.\tIt is cold.", "Oui\tYes"])
    options = "--src", "en", "--tgt", "fr", "--steps", 1, "--out", tmp_path / "run"
    tuning = call("train", "--data", other, "--valid", table, "--init-from", "en-fr", *options)
    tuning.refused("swapped", "read as en is fr")


def test_a_folder_of_data_does_not_hide_a_shipped_model(tmp_path, monkeypatch):
    (tmp_path / "en-fr").mkdir()
    monkeypatch.chdir(tmp_path)
    assert "attention" in call("info", "-m", "en-fr").succeeded().out
    call("info", "-m", "en-de").refused("no model at en-de", "en-fr")


@pytest.mark.parametrize(
    ("english", "pattern"),
    [
        ("Please write to help@example.org for more information.", r".* help@example\.org pour .*"),
        ("We need 1,300,445 euros.", r".* 1\s300\s445 euros\."),
        ("Ms Okonkwo lives in Thessaloniki.", r".* Okonkwo (vit|habite) .*"),
        ("Do NOT open the door.", r"N'ouvrez pas la porte\.|Ne pas ouvrir la porte\."),
        ("It is VERY cold.", r".* très froid\."),
        ("The WHO has published a report.", r"L'OMS a publié un rapport\."),
        ("This program needs CUDA.", r".* CUDA\."),
        ('"Close the window," he said.', r"«\sFermez? la fenêtre.*"),
        ("THE DOOR IS CLOSED", r"LA PORTE EST FERMÉE\.?"),
        ("- The door is open. It is cold.", r"- La porte est ouverte\. .* froid\."),
    ],
)
def test_the_default_model_puts_what_is_kept_in_its_place(default, english, pattern):
    assert re.fullmatch(pattern, default.translate(english))
