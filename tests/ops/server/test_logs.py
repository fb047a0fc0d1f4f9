import json
import sys

LIBRARY = """
import logging, warnings
from ops.server.logs import configure_logging
configure_logging()
log, words = logging.getLogger("some.library"), "pri" + "vate"
log.info("Too quiet")
log.warning("Bad header: %s", words)
log.warning(f"Bad header: {words}")
warnings.warn(words)
try:
    int(words)
except ValueError:
    log.exception("It broke")
"""


def test_a_librarys_log_keeps_only_the_words_in_its_source(crewlog):
    run = crewlog("-c", LIBRARY, program=[sys.executable]).succeeds()
    lines = [json.loads(line) for line in run.err.splitlines()]
    assert "private" not in run.err
    assert [line["message"] for line in lines if line["logger"] == "some.library"] == [
        "Bad header: %s",
        None,
        "It broke",
    ]
    assert (lines[-1]["level"], lines[-1]["error"]) == ("error", "ValueError")
