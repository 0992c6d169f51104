"""Optuna's database, and the lock that its tuners share."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from filelock import FileLock

from optuna_asr.errors import InputError, StudyError, brief
from optuna_asr.private_api import ChangeableStorage

# Statements that take and free a lock, which the server also frees when the connection is lost.
_MYSQL_LOCK = ("SELECT GET_LOCK('optuna-asr', 86400)", "SELECT RELEASE_LOCK('optuna-asr')")
_SERVER_LOCKS = {
    "postgresql": ("SELECT pg_advisory_lock(1869640821)", "SELECT pg_advisory_unlock(1869640821)"),
    "mysql": _MYSQL_LOCK,
    "mariadb": _MYSQL_LOCK,
}


def sqlite_file(url: str | sqlalchemy.URL) -> Path | None:
    """Return the file that a URL names, if it names an SQLite file."""
    parsed = sqlalchemy.make_url(url)
    if parsed.get_backend_name() != "sqlite" or "uri" in parsed.query:
        return None
    if not parsed.database or parsed.database == ":memory:":
        return None
    return Path(parsed.database).absolute()


def is_missing_file(storage: str) -> bool:
    """Say whether ``--storage`` names an SQLite file that does not exist."""
    url = _as_url(storage)
    file = sqlite_file(url) if url.startswith("sqlite") else None
    return file is not None and not file.exists()


def _as_url(storage: str) -> str:
    return storage if "://" in storage else f"sqlite:///{storage}"


def create_whole(path: Path, create: Callable[[str], Any]) -> None:
    """Make a missing SQLite database under another name, so that a kill leaves no half of one."""
    if path.exists():
        return
    with FileLock(f"{path}.lock"):
        if not path.exists():
            for leftover in (f"{path}.new", f"{path}.new-journal"):
                Path(leftover).unlink(missing_ok=True)
            create(f"sqlite:///{path}.new")
            Path(f"{path}.new").rename(path)


class StudyDatabase:
    """The database that ``--storage`` names.

    Attributes:
        url: It may hold a password, which no message of this class does.
        file: The SQLite file, if it is one.
        storage: What Optuna reads and writes through.
    """

    def __init__(self, url: str, create: bool = True) -> None:
        self._thread_lock = threading.Lock()
        self._password: object = None
        with self._errors_as(InputError, "Cannot open --storage"):
            parsed = self._parse(url)
            self.file = sqlite_file(parsed)
            if self.file:
                parsed = parsed.set(database=str(self.file))
            self.url = parsed.render_as_string(hide_password=False)
            self._server_lock = _SERVER_LOCKS.get(parsed.get_backend_name())
            self._connect(create)

    def _parse(self, url: str) -> sqlalchemy.URL:
        parsed = sqlalchemy.make_url(_as_url(url))
        self._password = parsed.password or parsed.query.get("password")
        if "@" in (parsed.host or ""):
            raise ValueError("write an @ in the password as %40")
        if parsed.drivername in ("postgres", "postgresql"):
            driver = "postgresql+psycopg" if find_spec("psycopg") else "postgresql"
            parsed = parsed.set(drivername=driver)
        if parsed.get_backend_name() == "sqlite" and parsed.database in (None, "", ":memory:"):
            raise ValueError("a study cannot be kept in memory; name a file")
        return parsed

    def _connect(self, create: bool) -> None:
        options: dict[str, Any] = {"pool_pre_ping": bool(self._server_lock)}
        if self.file:
            needed = self.file.parent if create else self.file
            if not needed.exists():
                raise FileNotFoundError(f"{self.file} does not exist")
            options["connect_args"] = {"timeout": 120}
            create_whole(self.file, lambda new: ChangeableStorage(new).engine.dispose())
        self._locking = sqlalchemy.create_engine(self.url, isolation_level="AUTOCOMMIT", **options)
        with self.lock() if create else contextlib.nullcontext():
            self.storage = ChangeableStorage(self.url, engine_kwargs=options)
        if self.file or self._server_lock:
            # One connection, for which threads queue: SQLite's own waiting sleeps far too long,
            # and a server admits only so many.
            options |= {"pool_size": 1, "max_overflow": 0, "pool_timeout": 600}
            self.storage.scoped_session.remove()
            self.storage.engine.dispose()
            engine = sqlalchemy.create_engine(self.url, **options)
            self.storage.scoped_session.configure(bind=engine)

    @property
    def folder(self) -> Path | None:
        """The folder that moves with the database, if it is a file."""
        return self.file.parent.resolve() if self.file else None

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude every other thread and tuner, on any machine, that asks for the lock."""
        with self._thread_lock, contextlib.ExitStack() as stack:
            if self.file:
                stack.enter_context(FileLock(f"{self.file}.lock").acquire(poll_interval=0.005))
            elif self._server_lock:
                take, free = self._server_lock
                connection = stack.enter_context(self._locking.connect())
                connection.exec_driver_sql(take)
                stack.callback(connection.exec_driver_sql, free)
            yield

    @contextlib.contextmanager
    def plain_errors(self) -> Iterator[None]:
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
            cause = error.__cause__ or error
            reason = brief(cause)
            if isinstance(cause, ImportError):
                reason += ". For PostgreSQL: pip install 'psycopg[binary]'"
            if self._password:
                reason = reason.replace(str(self._password), "***")
            raise kind(f"{what}: {reason}") from None
