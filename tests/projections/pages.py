"""Walking a list."""

import json

from tests.model.batches import in_one_batch

LONGEST_TITLE = "🧵" * 500


def walk(client, query, field, **args):
    """Every row. Each default page must be under 10 KB."""
    rows, cursor = [], None
    while True:
        page = client.call(query, cursor=cursor, **args)
        assert "limit" in args or len(json.dumps(page, ensure_ascii=False, separators=",:").encode()) < 10_000
        rows += page[field]
        if (cursor := page["cursor"]) is None:
            return rows


def many(crew, action, all_args):
    replies = in_one_batch(crew, *[(crew.ana, action, args) for args in all_args])
    assert not [reply for reply in replies if "rule" in reply]
    return replies
