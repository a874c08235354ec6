"""Compiling the native core. setup.py runs this file by itself, so it imports nothing of ours."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

SOURCES = Path(__file__).parent / "core"
LIBRARY = "core.dll" if sys.platform == "win32" else "libcore.so"
ZIG = (sys.executable, "-m", "ziglang", "cc")
FLAGS = (
    *("-O3", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"),
    *("-fno-math-errno", "-fno-trapping-math"),  # or loops with a maximum are not vectorised
    "-ffp-contract=off",  # a fused multiply-add rounds differently, and only some CPUs have it
)


def system_compiler() -> list[str] | None:
    """GCC or Clang, if there is one that works. macOS has a `cc` that may only offer to install."""
    named = [shlex.split(os.environ["CC"])] if os.environ.get("CC") else []
    for command in (*named, ["cc"], ["gcc"], ["clang"]):
        if shutil.which(command[0]):
            probe = [*command, "-E", "-x", "c", "-"]
            if not subprocess.run(
                probe, input=b"#include <math.h>", capture_output=True
            ).returncode:
                return command
    return None


def build(target: Path, compiler: Sequence[str] | None = None, flags: Sequence[str] = ()) -> Path:
    # By default zig would tune the code to this machine alone.
    command = compiler or system_compiler() or (*ZIG, "-mcpu=baseline")
    sources = sorted(map(str, SOURCES.glob("*.c")))
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([*command, *FLAGS, *flags, *sources, "-o", str(target), "-lm"], check=True)
    return target
