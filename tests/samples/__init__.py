"""Sample logs that every later Crewlog must load. `python -m tests.samples` writes the unreleased one."""

from pathlib import Path

FOLDER = Path(__file__).parent
UNRELEASED = FOLDER / "unreleased.jsonl"
