"""Install the package away from the checkout, and use it there as a newcomer would.

The wheel is built from the sdist, and installed with its own dependencies alone: without torch.
An install from a git URL of the last commit borrows this environment's, so that it can train.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODELS = sorted(path.parent.name for path in ROOT.glob("checkpoints/*/config.json"))


def run(*words: object, cwd: Path) -> str:
    env = os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONPATH": ""}
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def require(holds: object, complaint: str) -> None:
    if not holds:
        sys.exit(complaint)


def files(folder: Path) -> set[Path]:
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder) for path in found}


def build_wheel(folder: Path) -> Path:
    """From a copy, since setuptools would pack whatever an earlier build left in build/."""
    source = folder / "source"
    for name in ("nmt_gru", "checkpoints"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("*.so", "*.dll"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "build", "--outdir", folder, source, cwd=folder)
    shutil.rmtree(source)
    return next(folder.glob("*.whl"))


def install(what: object, home: Path, *options: str) -> Path:
    """Make an environment in `home`, and return its site-packages."""
    venv.create(home)
    pip = sys.executable, "-m", "pip", "--python", home / "bin/python"
    run(*pip, "install", *options, what, cwd=home)
    (site,) = home.glob("lib/*/site-packages")
    return site


def use(home: Path) -> None:
    command = home / "bin/nmt-gru"
    french = run(command, "translate", "Where is the station?", cwd=home)
    require(french.startswith("Où"), f"That is not the French for it: {french}")
    listed = run(command, "info", "-m", MODELS[-1], cwd=home)
    require(", ".join(MODELS) in listed, f"info does not list the shipped models:\n{listed}")
    (home / "pairs.tsv").write_text("".join(f"{n} doors\t{n} portes\n" for n in range(2, 60)))
    require(
        float(run(command, "score", "--data", "pairs.tsv", cwd=home).split()[0]) < 0, "No score."
    )
    require("BLEU" in run(command, "evaluate", "--data", "pairs.tsv", cwd=home), "No BLEU.")


def main() -> None:
    train = ["train", "--data=pairs.tsv", "--src=en", "--tgt=fr", "--steps=2", "--out=run"]
    with tempfile.TemporaryDirectory() as name:
        wheel, home = build_wheel(Path(name)), Path(name, "from-wheel")
        require(re.search(r"-py3-none-(?!any)", wheel.name), f"{wheel.name} has the wrong tags.")
        site = install(wheel, home)
        wanted = files(ROOT / "nmt_gru") | {"checkpoints" / f for f in files(ROOT / "checkpoints")}
        require(not (lacking := wanted - files(site / "nmt_gru")), f"The wheel lacks {lacking}.")
        require(not (site / "torch").exists(), "Translating should not install torch.")
        use(home)
        refusal = subprocess.run([home / "bin/nmt-gru", *train], cwd=home, capture_output=True)
        require(b".[train]" in refusal.stderr, f"train should name its extra: {refusal.stderr!r}")
        size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
        print(f"The wheel has {wheel.stat().st_size / 1e6:.0f} MB, and translates without torch.")
        print(f"Installed, with its dependencies, it takes {size / 1e6:.0f} MB.")
        if (ROOT / ".git").exists():
            site = install(f"git+{ROOT.as_uri()}", home := Path(name, "from-git"), "--no-deps")
            # .pth files in a folder that is added this way are not read, so the checkout is unseen.
            (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
            use(home)
            run(home / "bin/nmt-gru", *train, "--preset=cho-tiny", cwd=home)
            print("An install from git translates and trains.")


if __name__ == "__main__":
    main()
