# SPDX-License-Identifier: GPL-2.0
"""Runs commands for tests/suites/pdsh, in a guest. ssh would take seconds."""
import os
import socketserver
import subprocess
import sys
import tempfile

PORT = 514


class Handler(socketserver.StreamRequestHandler):
    """Files take the output, since a daemon would hold a pipe open."""

    def handle(self):
        command = self.rfile.read(int(self.rfile.readline()))
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            status = subprocess.call(["bash", "-c", command], stdout=out,
                                     stderr=err, stdin=subprocess.DEVNULL)
            for kind, file in (b"out ", out), (b"err ", err):
                file.seek(0)
                self.wfile.write(b"".join(
                    kind + line + b"\n" for line in file.read().splitlines()))
        self.wfile.write(b"status %d\n" % status)


with socketserver.ForkingTCPServer((sys.argv[1], PORT), Handler) as server:
    print(os.getpid(), flush=True)
    server.serve_forever()
