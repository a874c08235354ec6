"""NMT_GRU_FILES names a folder of real files, each of which is translated and compared."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from nmt_gru import Translator
from nmt_gru.formats.kinds import kind_of
from tests.formats.outlines import converted, outline

FOLDER = os.environ.get("NMT_GRU_FILES")


@pytest.fixture(scope="module")
def translator():
    return Translator.load()


@pytest.mark.skipif(not FOLDER, reason="needs NMT_GRU_FILES")
@pytest.mark.parametrize("path", sorted(Path(FOLDER).iterdir()) if FOLDER else [None], ids=str)
def test_a_real_file_keeps_its_structure_code_and_links(translator, path, tmp_path):
    kind, source, target = kind_of(path), path.read_bytes(), tmp_path / path.name
    if kind in ("markdown", "json", "srt", "vtt"):
        assert converted(source, kind) == source
    translator.translate_file(path, target)
    assert outline(target.read_bytes(), kind) == outline(source, kind)
    if kind == "po" and shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", os.devnull, target], check=True)
