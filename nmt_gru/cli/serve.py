"""`nmt-gru serve`."""

import os
from typing import Annotated

from typer import Option

from nmt_gru.cli import options
from nmt_gru.shipped import SERVED_MODELS, shipped_models


def serve(
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            metavar="MODEL",
            help=f"{options.MODEL_HELP} May be repeated. [default: {' and '.join(SERVED_MODELS)}]",
        ),
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 5000,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also answer to this name, as behind a proxy."),
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Serve LibreTranslate's API, and a page to translate in. NMT_GRU_API_KEY requires a key."""
    from nmt_gru.cores import count_cores
    from nmt_gru.folder import load_model
    from nmt_gru.server.api import Api
    from nmt_gru.server.running import listen, run
    from nmt_gru.server.service import Service

    with listen(host, port) as listener:
        names = models or [str(shipped_models()[name]) for name in SERVED_MODELS]
        service = Service([load_model(name) for name in names], device, threads or count_cores())
        run(Api(service, os.environ.get("NMT_GRU_API_KEY", "")), listener, allow_host or ())
