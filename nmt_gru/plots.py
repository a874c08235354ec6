"""Drawing into a file, with matplotlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_gru.errors import NmtGruError, missing_extra
from nmt_gru.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_FORMATS = (".png", ".svg", ".pdf")


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in PLOT_FORMATS:
        raise NmtGruError(f"`plot` must end in one of {', '.join(PLOT_FORMATS)}.")
    if not path.parent.is_dir():
        raise NmtGruError(f"`plot`: there is no folder {path.parent}.")
    if not find_spec("matplotlib"):
        raise missing_extra("A plot", "train")


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """A figure of that size in inches, which is saved when the block ends."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A $ in a label is a $, and an SVG's text stays text.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        yield (figure := Figure(figsize=(width, height), layout="constrained"))
        with replacing(path) as partial:
            figure.savefig(partial, format=path.suffix[1:].lower())
