import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from corpora import write_corpus

from optuna_asr.asr.data import download
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Store
from optuna_asr.recipes.stages.corpus import Corpus


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server that stands in for AN4's repository, serving `server.body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(200 if self.server.body else 404)
            self.end_headers()
            self.wfile.write(self.server.body)

    root = write_corpus(tmp_path / "source")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.root, httpd.body, httpd.requests = root, packed(root), 0
        url = f"http://127.0.0.1:{httpd.server_port}/an4.tar.gz"
        archive = download.Archive("an4", url, 2_000_000, download.checksum(root))
        monkeypatch.setattr(download, "AN4", archive)
        monkeypatch.setenv("OPTUNA_ASR_DATA", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("OPTUNA_ASR_AN4_URL", raising=False)
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def packed(root, extra=None, size=1):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as tar:
        tar.add(root, "an4-commit")
        if extra:
            member = tarfile.TarInfo(extra)
            member.size = size
            tar.addfile(member, io.BytesIO(bytes(size)))
    return buffer.getvalue()


def test_an4_is_downloaded_once(server, tmp_path):
    first, second = (Corpus.open(CorpusOptions("an4"), Store(tmp_path / c)) for c in "ab")
    assert server.requests == 1
    assert first.name == "an4"
    assert first.key == second.key == Corpus.open(CorpusOptions("source"), Store(tmp_path)).key


@pytest.mark.parametrize(
    "body",
    [
        lambda server: b"",
        lambda server: b"<html>Sign in to this network</html>",
        lambda server: server.body[: len(server.body) // 2],
        lambda server: packed(server.root, "an4-commit/etc/beep.dic"),
        lambda server: packed(server.root, "an4-commit/../../../outside"),
        lambda server: packed(server.root, "an4-commit/large", 3_000_000),
    ],
    ids=["missing", "a web page", "cut short", "altered", "leaves its folder", "too large"],
)
def test_a_bad_download_leaves_nothing_behind_and_can_be_retried(server, tmp_path, body):
    good, server.body = server.body, body(server)
    with pytest.raises(InputError, match="Cannot download an4"):
        download.fetch(download.AN4)
    assert {path.name for path in (tmp_path / "home").iterdir()} <= {"an4.lock"}
    assert not (tmp_path / "outside").exists()
    server.body = good
    assert download.checksum(download.fetch(download.AN4)) == download.AN4.checksum


def test_offline_users_are_told_what_to_do(server, cli):
    url = download.AN4.url
    server.shutdown()
    server.server_close()
    done = cli("run", "rm-ml", "--corpus", "an4", OPTUNA_ASR_AN4_URL=url)
    assert done.returncode == 2
    assert url in done.stderr
    assert "pass its folder as --corpus" in done.stderr
