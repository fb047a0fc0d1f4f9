"""A loopback proxy in front of the test Postgres, which can fail as a network does."""

import contextlib
import socket
import threading

from psycopg.conninfo import conninfo_to_dict, make_conninfo


class Proxy:
    def __init__(self, database):
        target = conninfo_to_dict(database)
        self._target = f"{target['host']}/.s.PGSQL.{target.get('port', 5432)}"
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = make_conninfo(database, host="127.0.0.1", port=self._listener.getsockname()[1], sslmode="disable")
        self._links = []
        self.down = False
        self.swallows = lambda data: False  # picks what never reaches Postgres, with the connection left open
        self.lose_request = None  # the next message with these bytes is lost, with its connection
        self.lose_reply = None  # the next message with these bytes arrives, but its reply and connection are lost
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Break every connection."""
        links, self._links = self._links, []
        _close(*links)

    def close(self):
        _close(self._listener)
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    _close(client)
                    continue
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                postgres, doomed = socket.socket(socket.AF_UNIX), threading.Event()
                postgres.connect(self._target)
                self._links += [client, postgres]
                for pump in (self._requests, self._replies):
                    threading.Thread(target=pump, args=(client, postgres, doomed), daemon=True).start()

    def _requests(self, client, postgres, doomed):
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 20):
                if self.lose_request and self.lose_request in data:
                    self.lose_request = None
                    break
                if self.lose_reply and self.lose_reply in data:
                    self.lose_reply = None
                    doomed.set()
                if not self.swallows(data):
                    postgres.sendall(data)
        _close(client, postgres)

    def _replies(self, client, postgres, doomed):
        with contextlib.suppress(OSError):
            while (data := postgres.recv(1 << 20)) and not doomed.is_set():
                client.sendall(data)
        _close(client, postgres)


def _close(*links):
    for link in links:
        with contextlib.suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)
        link.close()
