from tests.support.actions.case import WEB, Case, name, words


def _items(crew, me):
    item = {"source": name(), "title": words(), "description": words(), "criteria": [words()], "comments": [words()]}
    return {**WEB, "items": [item | {"state": "done"}]}


CASES = {
    "task_import": Case("review", _items),
    "task_export": Case("view", lambda crew, me: WEB),
}
