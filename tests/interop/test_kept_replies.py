"""A reply that was kept for a retry goes only to a caller who may still ask."""

import json

from support.json_api import session_of


def test_a_session_that_has_signed_out_is_not_given_its_reply_again(server):
    session = session_of(server.account("alice"))
    headers = session | {"Idempotency-Key": "once", "Content-Type": "application/json"}
    request = ("POST", "/v1/keys", json.dumps({"name": "ci"}).encode(), headers)
    first = server.send(*request)
    assert b"secret_access_key" in first.body
    assert server.send(*request).body == first.body
    server.send("DELETE", "/v1/session", headers=session)
    again = server.send(*request)
    assert (again.status, again.json()["error"]["code"]) == (401, "AuthFailure")


def test_nor_is_a_key_that_has_been_revoked(server):
    alice = server.account("alice")
    request = ("POST", "/v1/keys", {"name": "ci"})
    alice.api(*request, headers={"Idempotency-Key": "once"})
    alice.api("DELETE", f"/v1/keys/{alice.access_key_id}")
    alice.api(*request, headers={"Idempotency-Key": "once"}, status=401)
