import json
import os
import sys

import pytest

from tests.support import ROOT, run


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("nproc", [1, 2])
def test_kill_9_changes_no_byte(nproc):
    script = [sys.executable, ROOT / "scripts" / "benchmarks" / "kills.py"]
    outcome = run("--kills", 2, "--steps", 40, "--nproc", nproc, command=script).succeeded()
    report = json.loads(outcome.out)
    assert report["kills"] == 2 and report["same_bytes"]
