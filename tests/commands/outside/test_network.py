"""The address guard. Names resolve from a table and the sockets are fakes, so nothing is looked up or opened."""

import asyncio

import httpcore2
import pytest

from commands.outside.network import Failure, Line, Network

PUBLIC = "93.184.215.14"


class Sockets(httpcore2.AsyncNetworkBackend):
    def __init__(self):
        self.dialled = []

    async def connect_tcp(self, host, port, *_):
        self.dialled.append((host, port))
        return httpcore2.AsyncMockStream([b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"])


def fetch(url, *answers, allowed=()):
    """The outcome of a request for each answer of the resolver, and what was dialled."""
    sockets, unasked = Sockets(), list(answers)

    async def resolve(host, port):
        return unasked.pop(0)

    async def each(network):
        try:
            return (await Line(network).client({}).get(url)).status_code
        except Failure as failure:
            return failure.rule

    async def run():
        network = Network(allowed, resolve, sockets)
        return [await each(network) for _ in answers]

    return asyncio.run(run()), sockets.dialled


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.7.7", "100.64.0.1", "224.0.0.1"),
        *("255.255.255.255", "::1", "::", "fe80::1", "fc00::1", "ff02::1"),
        *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::", "2001::1"),
    ],
)
def test_an_address_that_is_not_public_is_refused_even_beside_a_public_one(address):
    assert fetch("https://a.example/", [address], [PUBLIC, address]) == (["connector.address"] * 2, [])


def test_the_connection_goes_to_the_address_that_was_checked_and_each_is_checked(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example:3128")
    assert fetch("https://a.example/", [PUBLIC], ["10.1.2.3"]) == ([200, "connector.address"], [(PUBLIC, 443)])


def test_plain_http_and_private_hosts_need_the_operators_list():
    assert fetch("http://a.example/", [PUBLIC]) == (["connector.address"], [])
    assert fetch("http://a.example:81/", ["10.1.2.3"], allowed=["A.example:81"]) == ([200], [("10.1.2.3", 81)])
    assert fetch("https://a.example:82/", ["10.1.2.3"], allowed=["a.example:81"]) == (["connector.address"], [])
