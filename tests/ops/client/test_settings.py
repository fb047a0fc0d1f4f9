import json
import tomllib

import pytest

from ops.client import settings
from ops.client.failure import Failure
from ops.client.mcp_config import PLACES
from tests.ops.client.shell import Shell


@pytest.mark.parametrize(
    "url",
    [
        "http://crew.example",
        "http://127.0.0.1.example",
        "localhost:4600",
        "https://me:hunter2@crew.example",
        "https://crew.example?token=hunter2",
        "https://crew.example:hunter2",
        "https://[::1",
        "https://a..b",
        "https://crew.example/a b",
    ],
)
def test_an_unsafe_or_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(Failure) as refused:
        settings.address(url)

    assert ("CREWLOG_URL" in refused.value.raw, "hunter2" in refused.value.raw) == (True, False)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (" http://[::1]:4600/ ", ("http", "::1", 4600, "")),
        ("http://localhost:4600/mcp", ("http", "localhost", 4600, "")),
        ("https://crew.example/board/", ("https", "crew.example", 443, "/board")),
    ],
)
def test_a_url_is_taken_as_people_paste_it(url, expected):
    assert settings.address(url)[:4] == expected


@pytest.mark.parametrize("token", ["", "Bearer hunter2", "hunter2\nX: y", "hunter2…"])
def test_a_malformed_token_is_refused_without_being_quoted(crew, tmp_path, token):
    said = Shell(tmp_path, crew.server.url, token).fails("whoami")

    assert ("CREWLOG_TOKEN" in said, "hunter2" in said) == (True, False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'url = "https://crew.example"', "no URL or token"),
        (b'CREWLOG_TOKEN = "x"', "no URL or token"),
        (b'[paths]\nhome = "https://crew.example"', "no URL or token"),
        (b'projcet = "WEB"', "not a setting"),
        (b"project = WEB", "line 1"),
        (b"project = 3", "quoted key"),
    ],
)
def test_a_config_file_holds_only_its_own_settings(tmp_path, monkeypatch, content, cause):
    shell = Shell(tmp_path)
    shell.configure(content)
    monkeypatch.chdir(shell.folder)

    with pytest.raises(Failure) as refused:
        settings.configured_project()

    assert cause in refused.value.body["reason"]


@pytest.mark.parametrize("client", PLACES)
def test_an_mcp_entry_names_the_token_and_never_holds_it(crew, shell, client):
    done = shell(crew.ana).run("mcp", "config", "--client", client)

    [servers] = (tomllib if client == "codex" else json).loads(done.stdout).values()
    assert f"{crew.server.url}/mcp" in servers["crewlog"].values()
    assert ("CREWLOG_TOKEN" in done.stdout, PLACES[client] in done.stderr) == (True, True)
    assert crew.ana.token not in done.stdout + done.stderr
