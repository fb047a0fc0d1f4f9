import shutil
import tempfile
from pathlib import Path

import structlog

from domain.aggregates import TOPICS
from ops.server.postgres import embedded
from tests.ops.client.shell import Shell
from tests.samples import UNRELEASED
from tests.samples.history import busy_crew
from tests.support.server import new_database, serving

structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
with (
    tempfile.TemporaryDirectory() as folder,
    embedded(Path(folder, "data")) as cluster,
    serving(new_database(cluster)) as server,
):
    crew = busy_crew(server)
    shell = Shell(Path(folder), server.url, crew.aud.token)
    shell.ok("audit", "export", "--output", "log.jsonl")
    shutil.copyfile(shell.folder / "log.jsonl", UNRELEASED)
    missing = set(TOPICS) - {event["type"] for event in crew.events()}
print(f"Wrote {UNRELEASED}")
if missing:
    raise SystemExit(f"It has no {', '.join(sorted(missing))}. Add a @step to tests/samples/history.py for each.")
