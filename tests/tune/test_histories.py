import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_after_any_history_the_winner_is_the_best_valid_trial(first, tmp_path):
    """Each is a random sequence of tuning, kills, edits, wider ranges, moves and damage."""
    script = Path(__file__).with_name("histories.py")
    command = [sys.executable, script, str(first), str(first + 50)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr[-4000:]
    assert len(done.stdout.splitlines()) == 50
