# SPDX-License-Identifier: GPL-2.0
"""Host processes that outlive the command that started them."""
import contextlib
import os
import select
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .host import LabError, boot_id

_children: dict[int, subprocess.Popen[bytes]] = {}


def _identity(pid: int) -> str | None:
    """What tells a process from a later one with its number."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = stat.rpartition(")")[2].split()
    return None if fields[0] == "Z" else f"{pid} {fields[19]} {boot_id()}"


class Daemon:
    def __init__(self, folder: Path, name: str) -> None:
        self.record = folder / f"{name}.pid"
        self.log = folder / f"{name}.log"

    def start(self, argv: Sequence[str], stdin: int = subprocess.DEVNULL,
              pass_fds: Sequence[int] = ()) -> None:
        # The child records itself, so no interruption leaves it unrecorded.
        def record() -> None:
            self.record.write_text(_identity(os.getpid()) or "")

        with self.log.open("w") as log:
            child = subprocess.Popen(
                argv, cwd=self.log.parent, stdin=stdin, stdout=log, stderr=log,
                pass_fds=pass_fds, start_new_session=True, preexec_fn=record)
        _children[child.pid] = child

    def pid(self) -> int | None:
        try:
            record = self.record.read_text()
            pid = int(record.partition(" ")[0])
        except (FileNotFoundError, ValueError):
            return None
        return pid if _identity(pid) == record else None

    def kill(self) -> None:
        pid = self.pid()
        with contextlib.suppress(ProcessLookupError):
            if pid:
                self._kill(pid)
        self.record.unlink(missing_ok=True)
        for child in list(_children.values()):
            if child.poll() is not None:
                del _children[child.pid]

    def _kill(self, pid: int) -> None:
        handle = os.pidfd_open(pid)
        try:
            # Asked again, now that the handle cannot change its meaning.
            if self.pid() == pid:
                signal.pidfd_send_signal(handle, signal.SIGKILL)
                if not select.select([handle], [], [], 30)[0]:
                    raise LabError(f"process {pid} does not die")
        finally:
            os.close(handle)
