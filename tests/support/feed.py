"""A reader of the change feed."""

import http.client
import json


class Feed:
    def __init__(self, client, after=None, **headers):
        self.conn = http.client.HTTPConnection("127.0.0.1", client.server.port, timeout=20)
        auth = {"Authorization": f"Bearer {client.token}"} if client.token else {}
        self.conn.request("GET", "/api/changes" + ("" if after is None else f"?after={after}"), headers=auth | headers)
        self.response = self.conn.getresponse()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.conn.close()

    def __iter__(self):
        return (json.loads(line[5:]) for line in self.response if line.startswith(b"data:"))

    def until(self, position):
        heard = []
        for change in self:
            heard.append(change)
            if change["position"] >= position:
                return heard
        raise AssertionError(f"the feed ended after {heard}")
