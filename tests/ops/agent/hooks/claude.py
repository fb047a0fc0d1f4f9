"""Claude Code's side of a hook: it reads the settings, and runs each command in a shell with a payload."""

import json
import subprocess
import time

from ops.agent.hooks.settings import _entry
from ops.agent.hooks.store import Store
from tests.ops.client.shell import Shell

PLANTED = "planted-words"
SESSION = "0b1f6c1e-52d7-4a0e-9d55-7d1f0c3a9e21"


def payload(event, **fields):
    """With planted text wherever Claude Code puts what a user or a tool said."""
    said = {"SessionStart": "session_title", "UserPromptSubmit": "prompt", "Stop": "last_assistant_message"}
    usual = {"session_id": SESSION, "hook_event_name": event, "cwd": f"/{PLANTED}", said.get(event, "message"): PLANTED}
    if "Tool" in event or event == "PermissionRequest":
        usual |= {"tool_name": "Bash", "tool_input": {"command": PLANTED}}
    if "Tool" in event:
        usual |= {"tool_use_id": "toolu_1", "tool_response": {"stdout": PLANTED}}
    return usual | {"transcript_path": f"/{PLANTED}.jsonl"} | fields


class Claude(Shell):
    def __init__(self, home, url, token):
        super().__init__(home, url, token, folder=PLANTED)
        self.command = _entry()["command"]
        self.store = Store(SESSION)  # the `home` fixture points this process at the same folder

    def begin(self, data, command=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command or self.command, shell=True, cwd=self.folder, env=self.env, **pipes)
        process.stdin.write(data if isinstance(data, bytes) else json.dumps(data).encode())
        process.stdin.close()
        return process

    def end(self, process):
        """What it printed, once its pipes have closed."""
        with process:
            out, err = process.stdout.read(), process.stderr.read()
        assert (process.returncode, err) == (0, b"")
        return out.decode()

    def fire(self, event, **fields):
        return self.end(self.begin(payload(event, **fields)))

    def settle(self):
        self.store.become_sender(wait=True)
        self.store.stop_sending()

    def tell(self, event, **fields):
        """Fire a hook, and wait for whatever it sends."""
        out = self.fire(event, **fields)
        self.settle()
        return out

    def timed(self, event, **fields):
        started = time.monotonic()
        self.fire(event, **fields)
        return time.monotonic() - started
