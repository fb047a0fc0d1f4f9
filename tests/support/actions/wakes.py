from tests.support.actions.case import WEB, Case


def _ace(crew):
    return crew.ace


def _wake(by, agent):
    posted = by.chat_post(**WEB, text=f"@{agent.whoami()['handle']}")
    return {"wake": f"wake_{posted['message'] + 1}"}


def _waiting(crew, me):
    _wake(crew.ana, me)
    return {}


def _due_for_renewal(crew, me):
    leased = me.wake_next(**_waiting(crew, me), lease_seconds=30)
    crew.clock.advance(seconds=10)
    return {"wake": leased["wake"]}


def _own(crew, me):
    return {} if hasattr(me, "woken") else _wake(crew.ana, me)


CASES = {
    "wake_next": Case("wait", _waiting, _ace),
    "wake_renew": Case("run", _due_for_renewal, _ace),
    "wake_finish": Case("run", lambda crew, me: _wake(crew.ana, me), _ace),
    "wake_get": Case("why", _own, _ace),
    "wake_stop": Case("stop", lambda crew, me: _wake(me, crew.ace)),
    "wakes": Case("watch", lambda crew, me: WEB),
}
