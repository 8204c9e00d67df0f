# SPDX-License-Identifier: GPL-2.0
"""Debian's Prometheus on the host, scraping an exporter in a guest."""
import contextlib
import json
import re
import socket
import socketserver
import subprocess
import threading
import urllib.parse
import urllib.request

from labkit import host

from .wait import until

MONITORING = host.CHECKOUT / "packaging/monitoring"
RULES = MONITORING / "o2ib-alerts.yml"
SAMPLE = re.compile(r"lustre_o2ib_(.+) (\S+)")
# Whatever proxy the environment names, these requests stay on this host.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def samples(page):
    """The values by series, without the prefix. promtool must accept it."""
    check = subprocess.run([host.program("promtool"), "check", "metrics"],
                           input=page, capture_output=True, text=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    found = [SAMPLE.fullmatch(line).groups() for line in page.splitlines()
             if not line.startswith("#")]
    assert len(dict(found)) == len(found), "a series is there twice"
    return {series: float(value) for series, value in found}


def exchange(node, port, request):
    """Carry a request to the guest's loopback, and return the response."""
    return node.run(f"exec 3<>/dev/tcp/127.0.0.1/{port} && cat >&3 && cat <&3",
                    input=request).stdout


@contextlib.contextmanager
def relay(node, port):
    """Gives an address on the host that leads to this port of the guest."""
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request = b""
            while (line := self.rfile.readline()).strip():
                request += line
            self.wfile.write(
                exchange(node, port, request.decode() + "\r\n").encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield "%s:%d" % server.server_address
        finally:
            server.shutdown()


class Prometheus(contextlib.AbstractContextManager):
    def __init__(self, folder, target, interval="2s"):
        (folder / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": interval,
                       "evaluation_interval": "1s"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "o2ib",
                                "static_configs": [{"targets": [target]}]}]}))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = "%s:%d" % free.getsockname()
        self.log = folder / "prometheus.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [host.program("prometheus"), "--config.file=prometheus.yml",
                 "--storage.tsdb.path=data",
                 f"--web.listen-address={self.address}"],
                cwd=folder, stderr=log)

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        until(lambda: "Server is ready" in self.log.read_text(),
              self.log.read_text)
        with DIRECT.open(f"http://{self.address}/api/v1/{path}",
                         timeout=30) as response:
            return json.load(response)["data"]

    def query(self, expression):
        arguments = urllib.parse.urlencode({"query": expression})
        return self.get(f"query?{arguments}")["result"]

    def alerts(self, state):
        return {each["metric"]["alertname"]
                for each in self.query(f'ALERTS{{alertstate=~"{state}"}}')}
