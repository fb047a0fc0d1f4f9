import os
import signal
import subprocess
import sys

from ops.agent.runner.launch import child


def test_the_watcher_ends_a_run_even_where_isolated_python_has_no_packages(tmp_path, monkeypatch):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    bare.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(bare))

    with subprocess.Popen(["sleep", "20"], start_new_session=True) as run, child._keeper(()) as tell:
        os.write(tell, b"%d" % run.pid)
        with (tmp_path / "nowhere").open("wb") as nowhere:
            os.dup2(nowhere.fileno(), tell)  # closes the pipe, as its launcher's death would
        assert run.wait(15) == -signal.SIGTERM
