from tests.support.actions.case import WEB, Case, name, words


def _report(crew, me):
    return {"session": name(), "state": "working", "title": words(), "task": crew.task()["task"]}


def _reported(crew, me):
    return {"session": crew.ana.session_report(**WEB, session=name(), state="idle")["session"]}


CASES = {
    "session_report": Case("post", _report),
    "session_dismiss": Case("dismiss", _reported),
    "sessions": Case("watch", lambda crew, me: WEB),
}
