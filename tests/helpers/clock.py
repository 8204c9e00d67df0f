# SPDX-License-Identifier: GPL-2.0
"""A clock for upper limits on time, which a slow host cannot put forward.

It ticks when a tenth of a second has passed and every guest has then found
time for a process of the lowest priority. So it counts waiting, and stands
almost still while a guest computes or the host stalls. It never runs ahead of
real time: a lower limit needs a real clock.
"""
import contextlib
import threading
import time

from labkit import LabError

TICK = 0.1


class IdleClock:
    def __init__(self, *nodes):
        self._echoes = [node.spawn("exec chrt --idle 0 cat") for node in nodes]
        self._ticks = 0
        self._stop = threading.Event()
        self._error = None
        self._tick()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        for echo in self._echoes:
            echo.kill()

    def _tick(self):
        for echo in self._echoes:
            echo.writeline("")
            echo.readline()
        self._ticks += 1

    def _run(self):
        try:
            while not self._stop.wait(TICK):
                self._tick()
        except LabError as error:
            self._error = error

    def now(self):
        # A clock that has stopped would let every limit hold.
        if self._error:
            raise self._error
        return self._ticks * TICK

    def sleep(self, seconds):
        end = self.now() + seconds
        while self.now() < end:
            time.sleep(TICK)

    @contextlib.contextmanager
    def within(self, seconds, what):
        start = self.now()
        yield
        waited = self.now() - start
        assert waited < seconds, f"{what}: waited for {waited:.1f} s"


@contextlib.contextmanager
def within(nodes, seconds, what):
    with IdleClock(*nodes) as clock, clock.within(seconds, what):
        yield
