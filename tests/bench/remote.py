# SPDX-License-Identifier: GPL-2.0
"""Runs the steps of host.sh on a real host. This must work in Python 3.6."""
import re
import shlex
import subprocess
from pathlib import Path
from typing import Dict, List

SCRIPT = Path(__file__).with_name("host.sh")
# It only ends a step that hangs.
PATIENCE = 600

Answers = Dict[str, List[str]]


class Failure(Exception):
    pass


def printable(text: str) -> str:
    return re.sub(r"[^ -~\n]", "?", text.replace("\r", "").expandtabs(1))


class Host:
    def __init__(self, role: str, address: str, shell: List[str],
                 target: str) -> None:
        self.role = role
        self.address = address
        self.shell = shell
        self.target = target

    def __str__(self) -> str:
        return f"the {self.role} ({self.target})"

    def step(self, name: str, *arguments: object, seconds: int = 0) -> Answers:
        words = ["bash", "-c", SCRIPT.read_text(), SCRIPT.name, name]
        command = " ".join(shlex.quote(str(word))
                           for word in (*words, *arguments))
        try:
            # In a session of its own, so that Ctrl-C cuts no step in half.
            done = subprocess.run(
                [*self.shell, self.target, command], stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                encoding="ascii", errors="replace", start_new_session=True,
                timeout=PATIENCE + seconds)
        except subprocess.TimeoutExpired:
            raise Failure(f"{self} did not finish the step '{name}' in "
                          f"{PATIENCE + seconds} s") from None
        except OSError as error:
            raise Failure(f"cannot run {self.shell[0]}: "
                          f"{error.strerror}") from None
        said = printable(done.stdout)
        if done.returncode:
            why = printable(done.stderr).strip() or said.strip()
            raise Failure(f"the step '{name}' failed on {self}, with status "
                          f"{done.returncode}:\n{why[-2000:]}")
        answers: Answers = {}
        for key, value in re.findall(r"o2ib-bench: (\w+)=(.*)", said):
            answers.setdefault(key, []).append(" ".join(value.split()))
        return answers
