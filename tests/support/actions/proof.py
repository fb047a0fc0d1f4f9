from tests.support.actions.case import Case

CASES = {
    "audit_head": Case("person"),
    "audit_log": Case("prove", by=lambda crew: crew.aud),
}
