from tests.support.actions.case import WEB, Case, words


def _commented(crew, me):
    return {"task": crew.ana.comment_create(task=crew.task()["task"], text="Hello")["task"]}


def _asked(crew, me):
    return {"question": crew.ana.ask_human(task=crew.task()["task"], question="Which?")["question"]}


def _status(crew, me):
    held = crew.claimed(me)
    return {"task": held["task"], "attempt": held["attempt"], "status": words()}


def _mentioned(crew, me):
    handle = me.whoami()["handle"]
    (crew.mia if handle == "ana" else crew.ana).chat_post(**WEB, text=f"@{handle}")
    return {"item": "WEB/#general"}


CASES = {
    "comment_create": Case("say", lambda crew, me: {"task": crew.task()["task"], "text": words()}),
    "task_status": Case("say", _status),
    "comments": Case("hear", _commented),
    "ask_human": Case("say", lambda crew, me: {"task": crew.task()["task"], "question": words(), "choices": [words()]}),
    "question_answer": Case("own", lambda crew, me: {**_asked(crew, me), "answer": words()}),
    "wait_for_answer": Case("hear", _asked),
    "questions": Case("hear", lambda crew, me: WEB),
    "chat_post": Case("post", lambda crew, me: {**WEB, "text": words()}),
    "chat_read": Case("hear", lambda crew, me: WEB),
    "channels": Case("hear", lambda crew, me: WEB),
    "inbox_dismiss": Case("mine", _mentioned),
}
