"""Real servers on loopback, for as long as a `with` block lasts."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from optuna_asr.processes import end_descendants, free_port

PASSWORD = "hunter2-secret"
_PATH = os.pathsep.join(
    [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"], "/usr/sbin"]
)


def program(name):
    """Find a program. Only CI, which installs them all, fails for want of one."""
    if not (found := shutil.which(name, path=_PATH)):
        (pytest.fail if os.environ.get("OPTUNA_ASR_TEST_ALL") else pytest.skip)(f"needs {name}")
    return found


@contextlib.contextmanager
def running(command, ready, **options):
    with subprocess.Popen(command, **options) as server:
        try:
            deadline = time.monotonic() + 120
            while not ready():
                assert server.poll() is None and time.monotonic() < deadline, command
                time.sleep(0.1)
            yield server
        finally:
            end_descendants(server.pid)
            server.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def postgresql():
    """Yield the URL of an empty database."""
    initdb, port = program("initdb"), free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "nobody")
        setup = [
            "-U",
            "tuner",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-N",
            "-E",
            "UTF8",
            "--no-locale",
        ]
        subprocess.run([initdb, "-D", "data", *setup], cwd=folder, check=True, **user)
        where = ["-h", "127.0.0.1", "-p", str(port)]
        command = [program("postgres"), "-D", "data", "-k", folder, "-F", *where]
        ready = [program("pg_isready"), "-q", *where]
        with running(command, lambda: not subprocess.call(ready), cwd=folder, **user):
            yield f"postgresql://tuner:{PASSWORD}@127.0.0.1:{port}/postgres"


@contextlib.contextmanager
def slurm():
    """Yield the environment of a one-node cluster with two CPUs, whose `urgent` jobs pre-empt."""
    daemons = [program(name) for name in ("munged", "slurmctld", "slurmd")]
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, user = Path(name), getpass.getuser()
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        (folder / "slurm.conf").write_text(f"""\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
MpiDefault=none
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=usual Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2 PreemptMode=OFF
""")
        env = {"SLURM_CONF": str(folder / "slurm.conf")}
        whole = os.environ | env

        def says(command, word):
            return lambda: (
                word in subprocess.run(command, env=whole, capture_output=True, text=True).stdout
            )

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge = [daemons[0], "-F", "--force", *(f"--{k}={folder / v}" for k, v in files.items())]
        stack.enter_context(running(munge, (folder / "socket").exists))
        stack.enter_context(
            running([daemons[1], "-D"], says(["scontrol", "ping"], "UP"), env=whole)
        )
        node = [daemons[2], "-D", "-N", "localhost"]
        stack.enter_context(running(node, says(["sinfo", "-h", "-o", "%T"], "idle"), env=whole))
        yield env
