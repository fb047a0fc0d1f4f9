import socket
import subprocess
from types import SimpleNamespace

from ops.server import workers


def test_a_worker_that_cannot_start_is_replaced_at_once_and_then_only_now_and_again(monkeypatch):
    now, stops, spawned = [0.0], [], []

    def spawn(listener, settings):
        spawned.append(round(now[0]))
        worker = subprocess.Popen(["false"])
        worker.wait()
        return worker

    def sleep(seconds):
        now[0] += seconds
        if now[0] > 12:
            stops[0]()

    monkeypatch.setattr(workers, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    monkeypatch.setattr(workers, "on_stop", stops.append)
    monkeypatch.setattr(workers, "_spawn", spawn)
    workers.run_workers(1, socket.socket(), {})
    assert spawned == [0, 0, 5, 10]
