import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_package_alone_and_runs_outside_the_checkout(tmp_path, cli):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        top = {name.split("/")[0] for name in archive.namelist()}
        archive.extractall(site := tmp_path / "site")
    assert {name for name in top if not name.endswith(".dist-info")} == {"optuna_asr"}

    assert cli.json("run", "rm-ml", PYTHONPATH=str(site))["test"]["wer"] < 20
    assert list(site.rglob("__pycache__")), "the checkout was imported, not the wheel"
