"""A private PostgreSQL on loopback, for root and for any other user."""

import contextlib
import itertools
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterator

import psycopg2

from tests.harness.server import free_port, until


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    versions = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    newest = max(versions, key=lambda path: float(path.parts[-3]), default=None)
    found = shutil.which(name, path=newest and newest.parent)
    if not found:
        raise RuntimeError("PostgreSQL is missing. Run: scripts/packages.sh install postgresql")
    return str(found)


@contextlib.contextmanager
def connect(url: str) -> Iterator[Any]:
    """A cursor that commits each statement, unless it is told to BEGIN."""
    with contextlib.closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        yield connection.cursor()


def rows(url: str, sql: str) -> list[tuple[Any, ...]]:
    with connect(url) as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []


class Postgres:
    """`settings` are the server's. It asks for a password, and the role that owns each database
    has no other right."""

    def __init__(self, **settings: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="dlrce-postgres-"))
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.numbers = itertools.count()
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "port": str(self.port),
            "unix_socket_directories": "",
            **settings,
        }
        self.identity: dict[str, Any] = {"cwd": self.folder}
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # which PostgreSQL refuses
            user = pwd.getpwnam("nobody")
            self.identity.update(user=user.pw_uid, group=user.pw_gid, extra_groups=[])
            for path in (self.folder, self.folder / "password"):
                os.chown(path, user.pw_uid, user.pw_gid)
        # Like most servers, it does not sort text by its bytes.
        flags = "--pgdata data --username admin --pwfile password --auth scram-sha-256 --no-sync"
        flags += " --encoding UTF8 --locale C --locale-provider icu --icu-locale en-US"
        subprocess.run(
            [program("initdb"), *flags.split()],
            stdout=subprocess.DEVNULL,
            check=True,
            **self.identity,
        )
        self.start()
        self.administer(f"CREATE ROLE dlrce LOGIN PASSWORD '{self.password}'")

    def __enter__(self) -> "Postgres":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def url(self, database: str, user: str = "dlrce") -> str:
        return f"postgresql://{user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def administer(self, sql: str) -> list[tuple[Any, ...]]:
        return rows(self.url("postgres", "admin"), sql)

    @contextlib.contextmanager
    def database(self, options: str = "") -> Iterator[str]:
        """The URL of a new, empty one."""
        name = f"dlrce{next(self.numbers)}"
        self.administer(f"CREATE DATABASE {name} OWNER dlrce {options}")
        yield self.url(name)
        self.administer(f"DROP DATABASE {name} WITH (FORCE)")

    def start(self) -> None:
        flags = [f"--{name}={value}" for name, value in self.settings.items()]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [program("postgres"), "-D", "data", *flags], stderr=log, **self.identity
            )
        until(self._answers)

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"PostgreSQL did not start: {self.log()}")
        with contextlib.suppress(psycopg2.OperationalError):
            return bool(self.administer("SELECT 1"))
        return False

    def stop(self, crash: bool = False) -> None:
        """A crash loses the commits that did not wait for the disk."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait(60)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")
