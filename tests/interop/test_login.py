"""`berth login`, and the tools that use its profile."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.background import wait_until
from support.ec2 import reservations
from support.runner import Berth
from support.sso import QUICK, Browser, login_file

pytestmark = pytest.mark.sso

# It is only asked where it would send requests, until that is known to be the test's server.
BOTO3 = """
import os, sys, time, boto3
endpoint = os.environ.pop("AWS_ENDPOINT_URL")
session = boto3.Session()
ec2 = session.client("ec2")
assert ec2.meta.endpoint_url == endpoint
keys, deadline = set(), time.monotonic() + 60
while len(keys) < 3:
    assert time.monotonic() < deadline
    ec2.describe_availability_zones()
    keys.add(session.get_credentials().access_key)
    time.sleep(0.3)
"""

RESERVATION = """
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

resource "aws_ec2_capacity_reservation" "serving" {
  instance_type     = "p5.48xlarge"
  instance_platform = "Linux/UNIX"
  availability_zone = "us-east-1b"
  instance_count    = 1
}
"""

OWN_CONFIG = "# mine\r\n[default]\r\nregion = eu-west-1\r\ns3 =\r\n  addressing_style = path\r\n[profile work]\r\noutput=text"


def config_of(terminal):
    return Path(terminal.env["HOME"], ".aws/config")


def test_every_tool_uses_the_profile_through_renewals(site, tmp_path):
    site.configure(access_lasts="10s")
    terminal = site.terminal("Ada's home #1").with_env(AWS_DEFAULT_REGION=None, CHECKPOINT_DISABLE="1")
    login = site.log_in(terminal, "ada")
    assert [login[key] for key in ("user", "account_name", "role")] == ["ada", "vision", "member"]
    assert f"endpoint_url = {site.server.url}\n" in config_of(terminal).read_text()
    assert login_file(terminal).stat().st_mode & 0o777 == 0o600
    first = site.key_of(terminal)
    aws, python, tofu = (Berth(Path(program), terminal.env) for program in ("aws", sys.executable, "tofu"))
    (tmp_path / "main.tf").write_text(RESERVATION)

    with ThreadPoolExecutor() as pool:
        boto3 = pool.submit(python, "-c", BOTO3)
        tofu("init", f"-plugin-dir={os.environ['TOFU_PLUGINS']}", cwd=tmp_path)
        assert json.loads(aws("sts", "get-caller-identity").stdout)["Account"] == site.vision.id
        wait_until(lambda: first.request("GET", "/v1/whoami").status != 200)
        tofu("apply", "-auto-approve", "-input=false", cwd=tmp_path)
        boto3.result()
    (made,) = json.loads(aws("ec2", "describe-capacity-reservations").stdout)["CapacityReservations"]
    assert made["CapacityReservationId"] in terminal("ls").stdout
    assert len(reservations(site.vision.ec2)) == 1


def test_the_rest_of_the_config_is_left_alone(site, tmp_path):
    terminal = site.terminal()
    config, target = config_of(terminal), tmp_path / "dotfiles-config"
    target.write_bytes(OWN_CONFIG.encode())
    target.chmod(0o640)
    config.parent.mkdir()
    config.symlink_to(target)
    (config.parent / "credentials").write_text("[keys]\naws_access_key_id = a\naws_secret_access_key = b\n")
    for name in ("default", "work", "keys"):
        assert "did not write" in terminal("login", site.server.url, "--profile", name, status=1).stderr
    assert (
        "is not a file"
        in terminal.with_env(AWS_CONFIG_FILE="/dev/null")("login", site.server.url, status=1).stderr
    )

    site.log_in(terminal, "ada", "--region", "us-west-2")
    earlier = site.key_of(terminal)
    written = target.read_bytes() + b"output = json\r\n\r\n[profile later]\r\nregion = eu-west-2\r\n"
    assert written.startswith(OWN_CONFIG.encode() + b"\r\n\r\n[profile berth]\r\n")
    target.write_bytes(written)
    site.log_in(terminal, "ada")
    assert (target.read_bytes(), target.stat().st_mode & 0o777, config.is_symlink()) == (written, 0o640, True)
    assert earlier.request("GET", "/v1/whoami").status == 401

    with ThreadPoolExecutor(8) as pool:
        (key,) = set(pool.map(lambda _: site.key_of(terminal).access_key_id, range(8)))
    assert site.key_of(terminal).api("GET", "/v1/whoami")["key_id"] == key


def test_a_choice_of_account_a_refusal_and_logging_out(site):
    site.provider.put("bo", "vision-lab", "speech-lab")
    terminal = site.terminal()
    assert "speech (viewer), vision (member). Choose one with --account" in site.log_in(
        terminal, "bo", status=1
    )
    assert "access_denied" in site.log_in(terminal, "nobody", status=1)
    assert not config_of(terminal).exists()
    assert site.log_in(terminal, "bo", "--account", "speech")["role"] == "viewer"

    key, secret = site.key_of(terminal), json.loads(login_file(terminal).read_text())["secret"]

    def renewal(proof):
        body = json.dumps({"secret": proof}).encode()
        return site.server.send("POST", "/v1/sso/keys", body, {"Content-Type": "application/json"}).status

    assert [renewal(proof) for proof in (secret, secret + "0", secret.split(".")[0] + ".")] == [200, 401, 401]
    terminal("logout")
    assert (key.request("GET", "/v1/whoami").status, renewal(secret)) == (401, 401)
    assert f"Run: berth login {site.server.url}" in terminal("ls", status=1).stderr


def test_revoking_either_key_ends_the_login(site):
    terminal = site.terminal()
    for revoke_signing_key in (True, False):
        site.log_in(terminal, "ada")
        signing = site.key_of(terminal)
        held = {key["access_key_id"] for key in site.vision.api("GET", "/v1/keys?user=ada")["keys"]}
        (anchor,) = held - {signing.access_key_id}
        site.vision.api("DELETE", f"/v1/keys/{signing.access_key_id if revoke_signing_key else anchor}")
        assert signing.request("GET", "/v1/whoami").status == 401
        proof = {"secret": json.loads(login_file(terminal).read_text())["secret"]}
        assert Browser(site).send("POST", "/v1/sso/keys", proof).status == 401
        assert site.vision.api("GET", "/v1/keys?user=ada")["keys"] == []


def test_removing_a_user_ends_their_logins_for_good(site):
    terminal = site.terminal()
    site.log_in(terminal, "ada")
    browser = site.browser("ada")
    site.vision.berth("user", "remove", "ada", "--yes")
    assert "error" in browser.whoami()
    site.browser("ada")
    assert "error" in browser.whoami()
    assert "This login is over" in terminal("ls", status=1).stderr


def test_an_outage_passes_and_a_lost_group_does_not(site):
    site.configure(access_lasts=QUICK)
    terminal = site.terminal()
    site.log_in(terminal, "ada")
    link = terminal.json("console")["url"].split("#sign-in=")[1]
    browser = site.browser("ada")
    browser.cookies.clear()
    assert browser.send("POST", "/v1/session", {"link": link}).status == 200

    site.provider.control(down=True)
    terminal("ls")
    assert "could not be asked" in site.terminal("other")("login", site.server.url, status=1).stderr
    assert wait_until(lambda: browser.whoami().get("error"))["code"] == "AccessNotConfirmed"
    said = wait_until(lambda: terminal("login-key", login_file(terminal), status=None).stderr)
    assert "could not be asked" in said
    assert "group" not in said

    site.provider.control(down=False)
    terminal("ls")
    assert browser.whoami()["user"] == "ada"

    site.provider.put("ada")
    said = wait_until(lambda: "no longer in a group" in (last := terminal("ls", status=None).stderr) and last)
    assert f"Run: berth login {site.server.url} --profile berth" in said
