"""A throwaway Postgres cluster, started from the system's binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def binaries():
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve().parent] if on_path else []
    found += sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name), reverse=True)
    return next((folder for folder in found if (folder / "postgres").exists()), None)


class Cluster:
    """Its collation is ICU's en-US, under which text sorts differently than in DuckDB."""

    def __init__(self, *settings):
        self.folder = Path(tempfile.mkdtemp(prefix="dbsample-pg-"))
        self.as_owner = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
        if self.as_owner:
            shutil.chown(self.folder, "postgres")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.settings = ("listen_addresses=127.0.0.1", f"unix_socket_directories={self.folder}", "fsync=off", *settings)
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        locale = ("--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync", *locale)
        rules = self.folder / "data" / "pg_hba.conf"
        rules.write_text("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)

    def control(self, action, mode="fast"):
        options = " ".join([f"-p {self.port}", *(f"-c {setting}" for setting in self.settings)])
        self._run("pg_ctl", "-o", options, "-l", self.folder / "log", "-m", mode, "-w", action)

    def _run(self, program, *arguments):
        command = [*self.as_owner, binaries() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL)
