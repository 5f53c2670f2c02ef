"""Signs in as docs/start-booking.md says to. test_start_booking.py follows the rest of that page."""

import pytest
from support.background import background
from support.pages import STRICT_SHELL, beside, code_block

pytestmark = pytest.mark.sso

PAGE = "start-booking.md"


def test_from_single_sign_on_to_the_checks(site):
    script = code_block(PAGE, "berth login").replace("https://gpus.example.edu:8773", site.server.url)
    shell = beside(site.terminal("ada").with_env(AWS_PROFILE=None), "bash")
    with background(shell, *STRICT_SHELL, script + code_block(PAGE, "berth doctor")) as login:
        site.provider.visit(login.await_line(site.provider.url).strip(), "ada")
        assert login.wait() == 0, login.err
    assert "user/ada" in "".join(login.out)
