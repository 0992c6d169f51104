"""Optuna's database, and the lock under which tuners that share it take turns."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from filelock import FileLock
from optuna.storages import RDBStorage

from optuna_asr.errors import InputError, StudyError, brief

# Locks that the server frees when the connection is lost.
_LOCKS = {
    "postgresql": ("SELECT pg_advisory_lock(1869640821)", "SELECT pg_advisory_unlock(1869640821)"),
    "mysql": ("SELECT GET_LOCK('optuna-asr', 86400)", "SELECT RELEASE_LOCK('optuna-asr')"),
}
_LOCKS["mariadb"] = _LOCKS["mysql"]


def sqlite_file(url: str) -> Path | None:
    parsed = sqlalchemy.make_url(url)
    on_disk = parsed.get_backend_name() == "sqlite" and parsed.database not in (
        None,
        "",
        ":memory:",
    )
    return Path(str(parsed.database)).absolute() if on_disk and "uri" not in parsed.query else None


def create_whole(path: Path, create: Callable[[str], Any]) -> None:
    """Make a missing SQLite database under another name, so that a kill leaves no half of one."""
    if not path.exists():
        with FileLock(f"{path}.lock"):
            if not path.exists():
                for leftover in (f"{path}.new", f"{path}.new-journal"):
                    Path(leftover).unlink(missing_ok=True)
                create(f"sqlite:///{path}.new")
                Path(f"{path}.new").rename(path)


class Storage:
    """``url`` may hold a password, which no message of this class does."""

    def __init__(self, url: str, create: bool = True) -> None:
        self._threads, self._password = threading.Lock(), None
        with self._errors_as(InputError, "Cannot open --storage"):
            parsed = sqlalchemy.make_url(url if "://" in url else f"sqlite:///{url}")
            self._password = parsed.password or parsed.query.get("password")
            if "@" in (parsed.host or ""):
                raise ValueError("write an @ in the password as %40")
            if parsed.drivername in ("postgres", "postgresql"):
                parsed = parsed.set(
                    drivername="postgresql" + "+psycopg" * bool(find_spec("psycopg"))
                )
            self.url = parsed.render_as_string(hide_password=False)
            self._file, self._lock_sql = (
                sqlite_file(self.url),
                _LOCKS.get(parsed.get_backend_name()),
            )
            self.name = str(self._file or (parsed.host, parsed.port, parsed.database))
            if self._file and not (self._file.parent if create else self._file).exists():
                raise FileNotFoundError(f"{self._file} does not exist")
            options: dict[str, Any] = {"pool_pre_ping": bool(self._lock_sql)}
            if self._file:
                options["connect_args"] = {"timeout": 120}
                create_whole(self._file, lambda new: RDBStorage(new).engine.dispose())
            self._turns = sqlalchemy.create_engine(
                self.url, isolation_level="AUTOCOMMIT", **options
            )
            with self.turn() if create else contextlib.nullcontext():
                self.optuna = RDBStorage(self.url, engine_kwargs=options)
            if self._file or self._lock_sql:
                # One connection, for which threads queue: SQLite's own waiting sleeps far too
                # long, and a server admits only so many.
                options |= {"pool_size": 1, "max_overflow": 0, "pool_timeout": 600}
                self.optuna.scoped_session.remove()
                self.optuna.engine.dispose()
                self.optuna.scoped_session.configure(
                    bind=sqlalchemy.create_engine(self.url, **options)
                )

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Exclude every other thread and tuner, on any machine, that asks for a turn."""
        with self._threads, contextlib.ExitStack() as stack:
            if self._file:
                stack.enter_context(FileLock(f"{self._file}.lock").acquire(poll_interval=0.005))
            elif self._lock_sql:
                connection = stack.enter_context(self._turns.connect())
                connection.exec_driver_sql(self._lock_sql[0])
                stack.callback(connection.exec_driver_sql, self._lock_sql[1])
            yield

    @contextlib.contextmanager
    def one_message(self) -> Iterator[None]:
        """Turn the database's own failures, such as a full disk, into one line."""
        try:
            yield
        except (sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError):
            with self._errors_as(StudyError, "The same command will resume. --storage failed"):
                raise

    @contextlib.contextmanager
    def _errors_as(self, kind: type[Exception], what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = brief(error.__cause__ or error)
            if isinstance(error.__cause__ or error, ImportError):
                reason += ". For PostgreSQL: pip install 'psycopg[binary]'"
            reason = reason.replace(str(self._password), "***") if self._password else reason
            raise kind(f"{what}: {reason}") from None
