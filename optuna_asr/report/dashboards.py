"""Serving Optuna Dashboard and MLflow's UI on loopback."""

import os
import socket
import socketserver
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from typing import Any
from wsgiref import simple_server

from optuna_asr.errors import InputError, StudyError, brief, without_passwords
from optuna_asr.processes import adopt_orphans, end_descendants, free_port
from optuna_asr.tune.storage import Storage
from optuna_asr.tune.tracking import mlflow_environment, open_experiment, open_mlflow

HOST = "127.0.0.1"
_RUNS = "#/experiments/{}/runs?workflowType=machine_learning"  # its front page is for chatbots


class _Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True


class _Quiet(simple_server.WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(url: str, port: int, mlflow_port: int, announce: Callable[[str, str], None]) -> None:
    """Serve both until interrupted, and ``announce`` each one's name and address once it is up."""
    storage = Storage(url, create=False)
    import optuna_dashboard

    app = optuna_dashboard.wsgi(storage.optuna)
    with simple_server.make_server(HOST, _free(port), app, _Server, _Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        announce("Optuna Dashboard", f"http://{HOST}:{server.server_port}/")
        uri = os.environ.get("MLFLOW_TRACKING_URI", "")
        if uri.startswith(("http", "databricks")):
            announce("MLflow", without_passwords(uri))
            threading.Event().wait()
        _serve_mlflow(uri, _free(mlflow_port), announce)


def _serve_mlflow(uri: str, port: int, announce: Callable[[str, str], None]) -> None:
    env = os.environ | mlflow_environment("WARNING")
    env |= {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    env |= {"MLFLOW_BACKEND_STORE_URI": uri} if uri else {}  # an argument would show its password
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    try:
        page = _RUNS.format(open_experiment(open_mlflow()))
    except Exception as error:
        raise InputError(f"Cannot open MLflow's store: {brief(error)}") from None
    adopt_orphans()
    try:
        server = subprocess.Popen(command, env=env, stdout=sys.stderr)
        while server.poll() is None and not _taken(port):
            time.sleep(0.1)
        if server.poll() is None:
            announce("MLflow", f"http://{HOST}:{port}/{page}")
        raise StudyError(f"MLflow's server has ended, with status {server.wait()}.")
    finally:
        end_descendants(os.getpid())


def open_page(url: str) -> None:
    """Without a desktop, ``webbrowser`` would start a text browser over the terminal."""
    if sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        webbrowser.open(url)


def _free(port: int) -> int:
    return port if port and not _taken(port) else free_port()


def _taken(port: int) -> bool:
    """Find out by binding, which says nothing to whoever listens there."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return True
    return False
