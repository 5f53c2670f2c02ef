"""Single sign-on on replicas that share a PostgreSQL database."""

# The fixtures of test_replicas are imported, and then named as parameters.
# ruff: noqa: F811

import pytest
from support.background import wait_until
from support.identity_provider import identity_provider
from support.sso import QUICK, Site
from test_replicas import await_ready, postgres, replicas  # noqa: F401

pytestmark = pytest.mark.sso


def test_logins_go_through_any_replica_and_outlive_the_writer(replicas, tmp_path):
    writer, other = servers = replicas(2)
    await_ready(writer)
    assert servers.writer() is writer
    other.operator = writer.operator
    with identity_provider() as provider:
        site = Site(other, provider, tmp_path)
        site.configure(access_lasts=QUICK)
        terminal = site.terminal().at(other.url)
        site.log_in(terminal, "ada")
        browser = site.browser("ada")

        assert writer.stop() == 0
        provider.put("ada", "vision-leads")
        wait_until(lambda: browser.whoami().get("role") == "admin")
        assert site.key_of(terminal).api("GET", "/v1/whoami")["user"] == "ada"
