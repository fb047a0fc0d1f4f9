import json
import re
import signal
import socket
import threading

import pytest

from tests.ops.client.shell import Shell, listening, response

TOKEN = "crew_" + "0" * 48
BUSY = json.dumps({"rule": "server.unavailable", "reason": "Busy.", "next": "Wait."}).encode()


def relay(caller, request, body):
    answer = caller.request(request.command, request.path, body or None)
    return response(answer.status, answer.body)


def test_a_write_whose_reply_is_lost_is_retried_and_happens_once(crew, tmp_path):
    bodies = []

    def flaky(request, body):
        bodies.append(body)
        return [b"", response(503, BUSY), response(429, BUSY), relay(crew.ana, request, body)][len(bodies) - 1]

    with listening(flaky) as url:
        reply = Shell(tmp_path, url, TOKEN).json("task", "create", "Once", "--criteria", "x", "--allow-duplicate")

    assert (reply["task"], len(bodies), len(set(bodies))) == ("WEB-1", 4, 1)
    assert len(crew.events("task.created")) == 1


def test_a_write_of_unknown_outcome_says_how_to_repeat_it_safely(crew, tmp_path):
    task, mended = crew.task()["task"], threading.Event()

    def lossy(request, body):
        answer = relay(crew.bot, request, body)
        return answer if mended.is_set() or request.command == "GET" else b""

    with listening(lossy) as url:
        bot = Shell(tmp_path, url, TOKEN)
        [key] = re.findall(r"--idempotency-key (\S+)", bot.fails("task", "claim", task))
        mended.set()
        assert bot.json("task", "claim", task, "--idempotency-key", key)["version"] == 2


def test_a_server_that_is_not_running_is_said_to_be_so(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        shell = Shell(tmp_path, f"http://127.0.0.1:{unused.getsockname()[1]}", TOKEN)
        said = shell.fails("task", "create", "A", "--criteria", "x")

    assert ("is not running" in said, "may have happened" in said) == (True, False)


@pytest.mark.parametrize(
    "answer",
    [
        response(200, b"<html>", "Content-Type: text/html"),
        response(200, b'{"hello": 1}'),
        response(404, b'{"rule": 1}'),
        response(307, b"", "Location: /elsewhere"),
        b"SSH-2.0-OpenSSH\r\n",
    ],
)
def test_another_kind_of_server_is_asked_once_and_named_as_such(tmp_path, answer):
    asked = []
    with listening(lambda request, body: asked.append(request.path) or answer) as url:
        assert "client.not_crewlog" in Shell(tmp_path, url, TOKEN).fails("board")

    assert len(asked) == 1


def test_https_to_a_plain_server_names_the_handshake(crew, tmp_path):
    assert "TLS handshake" in Shell(tmp_path, crew.server.url.replace("http", "https"), TOKEN).fails("board")


def test_ctrl_c_ends_a_call_quietly(tmp_path):
    asked, over = threading.Event(), threading.Event()

    def hang(request, body):
        asked.set()
        over.wait(30)
        return b""

    with listening(hang) as url:
        process = Shell(tmp_path, url, TOKEN).start("board")
        assert asked.wait(30)
        process.send_signal(signal.SIGINT)
        printed = process.communicate()
        over.set()

    assert (process.returncode, printed) == (130, (b"", b""))
