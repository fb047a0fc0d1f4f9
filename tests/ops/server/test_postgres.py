import os
import pwd
import shutil
import socket
import subprocess
import sys
import sysconfig

import psycopg
import pytest

from ops.server.postgres import embedded
from ops.server.postgres.programs import find_programs
from ops.server.problem import Problem
from tests.ops.server.shell import gone, is_stopped, postgres_of, until

BOOTSTRAP = ("admin", "bootstrap", "--team", "Acme", "--handle", "ana", "--json", "--data-dir")


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped")
    with embedded(folder):
        return folder


@pytest.fixture
def folder(stopped, tmp_path):
    return copy(stopped, tmp_path / "data")


def copy(source, target):
    subprocess.run(["cp", "-a", source, target], check=True)
    return target


def version(cluster):
    with psycopg.connect(cluster.url()) as conn:
        return conn.info.server_version // 10000


@pytest.mark.parametrize("postgres_too", [False, True])
def test_acknowledged_writes_survive_kill_9(serve, folder, postgres_too):
    run = serve("--data-dir", folder)
    task, postgres = run.client().task_create(title="Kept", criteria=["Works"])["task"], postgres_of(folder)
    run.kill()
    if postgres_too:
        postgres.kill()
    again = serve("--data-dir", folder)
    assert again.client(run.client().token).task_get(task=task)["state"] == "ready"
    again.terminate()
    assert gone(postgres)
    assert is_stopped(folder)


def test_a_process_that_the_pid_file_names_by_chance_is_left_alone(folder, cluster):
    with cluster.postmaster.account.spawn(["sleep", "60"]) as bystander:
        try:
            for pid in (bystander.pid, cluster.postmaster.process().pid):
                (folder / "postgres/postmaster.pid").write_text(f"{pid}\n{folder}\n0\n5432\n/tmp\n\n0 0\nready\n")
                with embedded(folder) as ours:
                    assert version(ours) == version(cluster)
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_a_cluster_that_an_unseen_postgres_may_be_using_is_not_started(folder):
    pid_file = folder / "postgres/postmaster.pid"
    pid_file.write_text("1\n/var/lib/postgresql/data\n0\n5432\n/var/run/postgresql\n*\n0 0\nready\n")
    (folder / "postgres/postmaster.opts").write_text("/usr/local/bin/postgres\n")
    with pytest.raises(Problem, match="did not start may be using"), embedded(folder):
        pass
    assert pid_file.exists()


def test_starting_a_copy_of_a_running_folder_leaves_the_original_alone(folder, tmp_path):
    with embedded(folder) as original:
        with embedded(copy(folder, tmp_path / "copy")) as other:
            assert other.socket_dir != original.socket_dir
        assert version(original) >= 15


def test_the_last_user_to_leave_stops_postgres(folder):
    first = embedded(folder)
    first.__enter__()
    postgres = postgres_of(folder)
    with embedded(folder) as second:
        first.__exit__(None, None, None)
        assert version(second) >= 15
        assert postgres_of(folder) == postgres
    assert gone(postgres)
    assert is_stopped(folder)


def test_a_failed_start_shows_postgress_own_words(crewlog, folder):
    with (folder / "postgres/postgresql.conf").open("a") as settings:
        settings.write("shared_bufers = 1GB\n")
    said = crewlog("serve", "--port", 0, "--data-dir", folder).fails()
    assert 'unrecognized configuration parameter "shared_bufers"' in said
    assert f"{folder}/postgres/postgresql.conf" in said
    assert is_stopped(folder)


def test_a_damaged_cluster_is_never_replaced_by_an_empty_one(folder):
    (folder / "postgres/PG_VERSION").unlink()
    with pytest.raises(Problem, match="not a Postgres cluster"), embedded(folder):
        pass
    assert (folder / "postgres/base").exists()


@pytest.mark.parametrize("how", ["ctrl_c", "kill"])
def test_an_interrupted_initdb_leaves_no_half_cluster(crewlog, tmp_path, how):
    run = crewlog("serve", "--port", 0, "--data-dir", tmp_path)
    until((tmp_path / "postgres.new/PG_VERSION").exists)
    getattr(run, how)()
    assert not (tmp_path / "postgres").exists()
    assert crewlog(*BOOTSTRAP, tmp_path).json["team"] == "acme"
    assert not (tmp_path / "postgres.new").exists()


def fake_install(folder, major):
    folder.mkdir()
    folder.chmod(0o755)
    for name in ("postgres", "initdb"):
        (folder / name).write_text(f"#!/bin/sh\necho 'postgres (PostgreSQL) {major}.1'\n")
        (folder / name).chmod(0o755)
    return folder.resolve()


def test_an_existing_folder_gets_its_own_major_version_and_a_new_one_15_or_newer(cluster, open_dir, monkeypatch):
    installs = {major: fake_install(open_dir / str(major), major) for major in (14, 97, 96)}
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, installs.values())))
    monkeypatch.delenv("CREWLOG_POSTGRES_BIN", raising=False)
    account = cluster.postmaster.account
    assert find_programs(account, None) == installs[97]
    assert find_programs(account, 96) == installs[96]
    monkeypatch.setenv("CREWLOG_POSTGRES_BIN", str(installs[97]))
    with pytest.raises(Problem, match="is version 97, and this data folder needs version 96"):
        find_programs(account, 96)


def test_a_failed_download_says_what_else_to_do(crewlog, open_dir, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        env = {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": None, "no_proxy": None}
        env |= {"CREWLOG_POSTGRES_BIN": "download", "CREWLOG_POSTGRES_CACHE": open_dir}
        said = crewlog(*BOOTSTRAP, tmp_path, env=env).fails()
    assert "could not be downloaded" in said
    assert "--database-url" in said
    assert not (tmp_path / "postgres").exists()


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads 40 MB; set CI=1 to run it")
def test_postgres_is_downloaded_once_despite_an_interruption_and_a_race(crewlog, open_dir, tmp_path):
    options = {"env": {"CREWLOG_POSTGRES_BIN": "download", "CREWLOG_POSTGRES_CACHE": open_dir / "é c"}, "umask": 0o077}
    cut_short = crewlog("serve", "--port", 0, "--data-dir", tmp_path / "a", **options)
    until(lambda: any(open_dir.glob("*/*/downloads/packages")))
    cut_short.ctrl_c()
    runs = [crewlog(*BOOTSTRAP, tmp_path / name, **options) for name in "ab"]
    assert [run.json["team"] for run in runs] == ["acme", "acme"]
    assert sum("Downloading" in run.err for run in runs) == 1


def as_nobody():
    """How root starts `crewlog` as an ordinary user, who may not be able to reach this Python."""
    nobody = pwd.getpwnam("nobody")
    ids = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}
    start = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r}); import crewlog_launcher as c; c.main()"
    twin = shutil.which("python{}.{}".format(*sys.version_info), path=os.defpath)
    for python in filter(None, (sys.executable, twin)):
        try:
            subprocess.run([python, "-c", start, "--version"], check=True, capture_output=True, **ids)
        except (OSError, subprocess.CalledProcessError):
            continue
        return {"program": [python, "-c", start], **ids}
    pytest.skip("no ordinary user can reach this checkout and its Python")


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test here already runs as an ordinary user")
def test_an_ordinary_user_can_serve_and_root_can_administer_their_folder(crewlog, serve, open_dir):
    options = as_nobody()
    os.chown(open_dir, options["user"], options["group"])
    data, env = open_dir / "data", {"HOME": open_dir, "XDG_CACHE_HOME": None, "CREWLOG_POSTGRES_CACHE": None}
    crewlog(*BOOTSTRAP, data, env=env, **options).succeeds()
    token = crewlog("admin", "signin", "--token", "--data-dir", data).succeeds().out.strip()
    assert {path.lstat().st_uid for path in data.rglob("*")} == {options["user"]}
    run = serve("--data-dir", data, env=env, **options)
    assert run.client(token).whoami()["handle"] == "ana"
    run.ctrl_c()
    assert is_stopped(data)
