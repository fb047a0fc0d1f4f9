from functools import partial

import psycopg
import pytest

from commands.log.schema import MIGRATIONS, SchemaError, migrate
from tests.support.races import together
from tests.support.server import empty_database


def test_servers_that_start_together_migrate_once(cluster):
    applied = together([partial(migrate, empty_database(cluster))] * 6)
    assert sorted(applied) == [[]] * 5 + [MIGRATIONS]


def test_a_database_from_a_newer_crewlog_is_refused(cluster):
    migrate(url := empty_database(cluster))
    with psycopg.connect(url) as conn:
        conn.execute("INSERT INTO crewlog.migrations (name) VALUES ('9999_later.sql')")
    with pytest.raises(SchemaError, match=r"newer Crewlog \(9999_later.sql\)"):
        migrate(url)


def test_a_database_that_is_not_utf8_is_refused(cluster):
    with pytest.raises(SchemaError, match="LATIN1"):
        migrate(empty_database(cluster, "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"))
