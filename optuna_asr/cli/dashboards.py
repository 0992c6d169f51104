"""``ui``."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from typing import Annotated

import typer
from typer import Option

from optuna_asr.cli import options as o
from optuna_asr.errors import StudyError

HOST = "127.0.0.1"
_PAGES = {"MLflow": "#/experiments?workflowType=machine_learning"}  # else it opens on chatbots
# The address may hold a password, so it travels in the environment, which others cannot list.
_DASHBOARD = """import os, sys, optuna, optuna_dashboard, bottle
app = optuna_dashboard.wsgi(optuna.storages.RDBStorage(os.environ["OPTUNA_ASR_STORAGE"]))
import socketserver, wsgiref.simple_server as s
class Server(socketserver.ThreadingMixIn, s.WSGIServer): daemon_threads = True
bottle.run(app, host=sys.argv[1], port=int(sys.argv[2]), quiet=True, server_class=Server)
"""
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
    with o.one_message(), contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        from optuna_asr.errors import brief
        from optuna_asr.processes import adopt_orphans, end_descendants
        from optuna_asr.tune.storage import Storage
        from optuna_asr.tune.tracking import mlflow_environment

        env = (
            os.environ
            | mlflow_environment()
            | {"OPTUNA_ASR_STORAGE": Storage(storage, create=False).url}
        )
        env |= {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        env["MLFLOW_LOGGING_LEVEL"] = os.environ.get("MLFLOW_LOGGING_LEVEL", "WARNING")
        adopt_orphans()
        stack.callback(end_descendants, os.getpid())
        commands = {"Optuna Dashboard": ["-c", _DASHBOARD, HOST, str(port := _free(port))]}
        if (uri := env.get("MLFLOW_TRACKING_URI", "")).startswith(("http", "databricks")):
            typer.echo(f"MLflow: {brief(Exception(uri))}", stdout)
        else:
            env |= {"MLFLOW_BACKEND_STORE_URI": uri} if uri else {}
            serve = ["server", "--workers", "1", "--uvicorn-opts", "--log-level warning"]
            where = [
                "--host",
                HOST,
                "--port",
                str(_free(mlflow_port if mlflow_port != port else 0)),
            ]
            commands["MLflow"] = ["-m", "mlflow", *serve, *where]
        servers = {
            name: subprocess.Popen([sys.executable, "-P", *words], env=env, stdout=sys.stderr)
            for name, words in commands.items()
        }
        waiting = {name: int(words[-1]) for name, words in commands.items()}
        while all(server.poll() is None for server in servers.values()):
            for name in [name for name, number in waiting.items() if _listens(number)]:
                url = f"http://{HOST}:{waiting.pop(name)}/{_PAGES.get(name, '')}"
                typer.echo(f"{name}: {url}", stdout)
                if browser and (
                    sys.platform == "darwin" or env.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
                ):
                    webbrowser.open(url)
            time.sleep(0.1)
        raise StudyError(
            f"{next(n for n, x in servers.items() if x.poll() is not None)} has ended."
        )


def _free(port: int) -> int:
    from optuna_asr.processes import free_port

    return port if port and not _listens(port) else free_port()


def _listens(port: int) -> bool:
    """Say whether the port is taken, without a word to whoever has it."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return True
    return False
