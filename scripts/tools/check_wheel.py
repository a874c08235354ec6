"""Install the package away from the checkout, and use it there as a newcomer would.

It is installed twice: from a wheel of the working tree, and from a git URL of its last commit.
The dependencies are this environment's, so that nothing large is fetched.
"""

import os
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
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source, cwd=folder)
    shutil.rmtree(source)
    return next(folder.glob("*.whl"))


def install(what: object, home: Path) -> Path:
    """Make an environment in `home`, and return the package's folder in it."""
    venv.create(home)
    pip = sys.executable, "-m", "pip", "--python", home / "bin/python"
    run(*pip, "install", "--no-deps", what, cwd=home)
    (site,) = home.glob("lib/*/site-packages")
    # The .pth files of a folder that is added this way are not read, so the checkout stays unseen.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return site / "nmt_gru"


def use(home: Path) -> None:
    command = home / "bin/nmt-gru"
    french = run(command, "translate", "Where is the station?", cwd=home)
    require(french.startswith("Où"), f"That is not the French for it: {french}")
    listed = run(command, "info", "-m", MODELS[-1], cwd=home)
    require(", ".join(MODELS) in listed, f"info does not list the shipped models:\n{listed}")
    (home / "pairs.tsv").write_text("".join(f"{n} doors\t{n} portes\n" for n in range(2, 60)))
    options = "--data pairs.tsv --src en --tgt fr --preset cho-tiny --steps 2 --out run"
    run(command, "train", *options.split(), cwd=home)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        package = install(build_wheel(folder), folder / "from-wheel")
        wanted = files(ROOT / "nmt_gru") | {"checkpoints" / f for f in files(ROOT / "checkpoints")}
        require(wanted <= files(package), f"The wheel lacks {wanted - files(package)}.")
        use(folder / "from-wheel")
        print("The wheel translates and trains.")
        if (ROOT / ".git").exists():
            install(f"git+{ROOT.as_uri()}", folder / "from-git")
            use(folder / "from-git")
            print("So does an install from git.")


if __name__ == "__main__":
    main()
