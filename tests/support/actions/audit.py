from tests.support.actions.case import Case, name, words


def _text_to_erase(crew, me):
    me.team_member(handle=name(), role="member", name="A mistake")
    [event] = me.audit(type="member.added", order="desc", limit=1)["events"]
    return {"position": event["position"], "reason": words()}


CASES = {
    "task_report": Case("view", lambda crew, me: {"task": crew.task()["task"]}),
    "access_explain": Case("person", lambda crew, me: {"agent": me.whoami()["handle"] + ".agent", "action": "board"}),
    "text_redact": Case("admin", _text_to_erase),
}
