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
from urllib.parse import quote, urlencode
from wsgiref import simple_server

from optuna_asr.errors import InputError, StudyError, brief, without_passwords
from optuna_asr.processes import adopt_orphans, end_descendants, free_port
from optuna_asr.report.optuna_view import DashboardStorage
from optuna_asr.tuner.study import catalogue
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.records import StoredStudy
from optuna_asr.tuner.tracking import location

HOST = "127.0.0.1"
# Takes a page's name, its address, and whether it is one to open in the browser.
Announce = Callable[[str, str, bool], None]


class _Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True


class _Quiet(simple_server.WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(url: str, port: int, mlflow_port: int, announce: Announce) -> None:
    """Serve both until interrupted, and ``announce`` each address once it works."""
    database = StudyDatabase(url, create=False)
    import optuna_dashboard

    app = optuna_dashboard.wsgi(DashboardStorage(database))
    with simple_server.make_server(HOST, _free(port), app, _Server, _Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        announce("Optuna Dashboard", f"http://{HOST}:{server.server_port}/", True)
        studies = catalogue.all_studies(database)
        uri = _mlflow_uri(studies)
        if location.is_server(uri):
            announce("MLflow", without_passwords(uri), True)
            threading.Event().wait()
        os.environ.update(location.mlflow_environment("CRITICAL"))
        try:
            pages = _mlflow_pages(uri, studies, database)
        except Exception as error:
            raise InputError(f"Cannot open MLflow's store: {brief(error)}") from None
        _serve_mlflow(uri, _free(mlflow_port), pages, announce)


def _mlflow_uri(studies: list[StoredStudy]) -> str:
    """Return the store that the user names, or else the one that the latest study wrote to."""
    if os.environ.get(location.URI_VARIABLE) or not studies:
        return location.tracking_uri()
    return location.recorded_uri(studies[-1])


def _mlflow_pages(uri: str, studies: list[StoredStudy], database: StudyDatabase) -> dict[str, str]:
    """Return the page of all runs, and then one for each study with its best trials first."""
    from optuna_asr.tuner.tracking.mirror import Mirror  # these import MLflow
    from optuna_asr.tuner.tracking.store import open_client, open_experiment

    # Without a filter in its address, the page would keep the one that was used last.
    pages = {"MLflow": _runs_page(open_experiment(open_client(uri)), searchFilter="")}
    for stored in studies:
        mirror = Mirror(stored, database, uri)
        if mirror.parent is None:
            continue
        mirror.close_if_stopped()
        of_study = f"tags.`mlflow.parentRunId` = '{mirror.parent.info.run_id}'"
        if "revision" in mirror.parent.data.tags:  # earlier versions did not tag their trials
            of_study += " and tags.can_win = 'true'"
        pages[f"MLflow, {stored.name}"] = _runs_page(
            mirror.experiment_id,
            searchFilter=of_study,
            orderByKey="metrics.`dev_wer`",
            orderByAsc="true",
        )
    return pages


def _runs_page(experiment: str, **query: str) -> str:
    """MLflow's front page is for chatbots, so addresses lead straight to an experiment's runs."""
    parameters = urlencode({"workflowType": "machine_learning", **query}, quote_via=quote)
    return f"#/experiments/{experiment}/runs?{parameters}"


def _serve_mlflow(uri: str, port: int, pages: dict[str, str], announce: Announce) -> None:
    env = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": uri,  # an argument would show its password
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    file = location.store_file(uri)
    adopt_orphans()
    try:
        server = subprocess.Popen(command, env=env, stdout=sys.stderr, cwd=file and file.parent)
        while server.poll() is None and not _taken(port):
            time.sleep(0.1)
        if server.poll() is None:
            for name, page in pages.items():
                announce(name, f"http://{HOST}:{port}/{page}", name == "MLflow")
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
