"""``ui``."""

import contextlib
import signal
import sys
from typing import Annotated

import typer
from typer import Option

from optuna_asr.cli import options as o

Port = Annotated[
    int, Option(min=0, max=65535, metavar="N", help="A free one is used if it is taken.")
]


def ui(
    storage: o.Storage = o.STORAGE,
    port: Port = 8080,
    mlflow_port: Port = 5000,
    browser: Annotated[bool, Option(help="Open the pages, if there is a desktop.")] = True,
) -> None:
    """Serve Optuna Dashboard and MLflow's UI on 127.0.0.1, until Ctrl-C."""
    stdout = sys.stdout
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with o.exit_on_error(), contextlib.suppress(KeyboardInterrupt):
        from optuna_asr.report import dashboards

        def announce(name: str, url: str, is_front_page: bool) -> None:
            typer.echo(f"{name}: {url}", stdout)
            if browser and is_front_page:
                dashboards.open_page(url)

        o.silence_optuna()
        dashboards.serve(storage, port, mlflow_port, announce)
