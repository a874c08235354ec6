import numpy as np
import pytest

from nmt_gru.document.glossary import load_glossary
from nmt_gru.document.reader import Reader
from nmt_gru.text.lexicon import Lexicon

WORDS = """the is a of to and I it EU NATO Paris bridge closed open garden door helps
about chairs need we hope baker rose will his her this bill
very cold don t know met green table opens today see write or parcel costs euros hello"""
FRENCH = "le la nous avons nos porte est oublié parapluies"


@pytest.fixture
def reader():
    """Makes a reader with a small English lexicon."""

    def make(terms=None, src="en", tgt="fr", swapped=False):
        sources, targets = (FRENCH, WORDS) if swapped else (WORDS, FRENCH)
        lexicon = Lexicon(
            sources.split(),
            "é—" + "è" * swapped + "«»" * (src == "fr"),
            True,
            np.zeros(1),
            targets.split(),
        )
        return Reader(src, tgt, lexicon, terms and load_glossary(terms, src, tgt, "utf-8-sig"))

    return make


@pytest.fixture
def sentences(reader):
    """What the model would be given for a text."""

    def read(text, split=True, **options):
        return [item for item in reader(**options).read(text, split) if not isinstance(item, str)]

    return read


@pytest.fixture
def echo(reader):
    """Translates with a model that copies its source."""

    def translate(text, **options):
        items = reader(**options).read(text, True)
        return "".join(i if isinstance(i, str) else i.restore(i.text) for i in items)

    return translate
