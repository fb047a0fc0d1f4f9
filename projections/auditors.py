"""Which database login reads which team. The `audit` schema's views are keyed on it."""

from collections.abc import Iterator

from domain.auditors import Auditor
from domain.events import Change
from projections.lookups import keys
from projections.tables import Row


class AuditorRow(Row):
    TABLE = "views.auditors"
    KEY = ("name",)
    name: str
    login: str | None


def project(change: Change, auditor: Auditor) -> Iterator[Row]:
    yield AuditorRow(auditor.id, auditor.login)


AUDITORS = keys("SELECT name FROM views.auditors WHERE team = %(team)s AND login IS NOT NULL ORDER BY name")
