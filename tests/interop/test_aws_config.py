"""Config and credentials files as people write them. botocore, reading the same files, is the reference."""

import json
from datetime import UTC
from pathlib import Path

import botocore.session
import pytest
from dateutil.parser import parse
from support.key_sources import key_sources, secret_of


def keys(key):
    return f"aws_access_key_id = {key}\naws_secret_access_key = {secret_of(key)}\n"


A, B = keys("AKIAa"), keys("AKIAb")
WEST = "region = eu-west-1\n"
# The key and region to be found for the profile p, then the config file, the credentials file and variables.
CASES = {
    "DEFAULT gives a region": ("AKIAa", "eu-west-1", f"[DEFAULT]\n{WEST}[profile p]\n{A}"),
    "DEFAULT comes last, and twice": ("AKIAa", "eu-west-1", f"[profile p]\n[DEFAULT]\n{WEST}[DEFAULT]\n{A}"),
    "a profile outranks DEFAULT": ("AKIAb", "eu-west-1", f"[DEFAULT]\nregion = us-west-2\n{A}[profile p]\n{WEST}{B}"),
    "DEFAULT among credentials": ("AKIAb", "eu-west-1", f"[profile p]\nregion = us-west-2\n{A}", f"[DEFAULT]\n{WEST}{B}[p]\n"),
    "DEFAULT stays in its file": ("AKIAa", "eu-west-1", f"[profile p]\n{WEST}{A}", f"[DEFAULT]\nregion = us-west-2\n{B}"),
    "default is not inherited": ("AKIAa", "eu-west-1", f"[default]\n{B}[profile p]\n{WEST}{A}", f"[default]\n{B}"),
    "a value on several lines": (
        "AKIAa",
        "eu-west-1",
        f"[sso-session s]\nsso_registration_scopes = a:b,\n  c:d,\n  c:e\n[profile p]\nnote = x\n  y\n{WEST}{A}",
    ),
    "a nested region": ("AKIAa", "eu-west-1", f"[profile p]\n{WEST}s3 =\n  region = us-west-2\n{A}"),
    "capitals and colons": ("AKIAa", "eu-west-1", f"[profile   'p']\n  REGION: eu-west-1\n{A}"),
    "a slip in the word profile": ("AKIAa", "eu-west-1", f"[profiles p]\n{WEST}{A}"),
    "variables in paths": (
        "AKIAb",
        "eu-west-1",
        f"[profile p]\n{WEST}{A}",
        f"[p]\n{B}",
        {"AWS_CONFIG_FILE": "$HOME/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "${HOME}/.aws/credentials"},
    ),
    "a folder for a file": ("AKIAa", "eu-west-1", f"[profile p]\n{WEST}{A}", "", {"AWS_SHARED_CREDENTIALS_FILE": "~/.aws"}),
}  # fmt: skip


@pytest.fixture
def sources():
    with key_sources() as started:
        yield started


def user(berth, sources, config, credentials="", env=None):
    folder = Path(berth.env["HOME"]) / ".aws"
    folder.mkdir(exist_ok=True)
    (folder / "config").write_text(config)
    (folder / "credentials").write_text(credentials)
    unset = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"])
    return berth.at(sources.url).with_env(AWS_PROFILE="p", **unset, **(env or {}))


@pytest.mark.parametrize("name", CASES)
def test_finds_the_key_and_region_that_botocore_finds(berth, sources, monkeypatch, name):
    key, region, *files = CASES[name]
    runner = user(berth, sources, *files)
    runner("cancel", "cr-00000000000000001", status=1)
    assert (sources.calls[0].key, sources.calls[0].region) == (key, region)

    monkeypatch.setattr("os.environ", runner.env)
    session = botocore.session.Session()
    assert (session.get_credentials().access_key, session.get_config_variable("region")) == (key, region)


def test_DEFAULT_is_no_profile(berth, sources):
    said = user(berth, sources, "", f"[DEFAULT]\n{A}")("capacity", "--profile", "DEFAULT", status=1).stderr
    assert "there is no profile 'DEFAULT'" in said


def expiring(berth, sources, expiry):
    answer = Path(berth.env["HOME"]) / "answer.json"
    key = {"Version": 1, "AccessKeyId": "AKIAa", "SecretAccessKey": secret_of("AKIAa"), "Expiration": expiry}
    answer.write_text(json.dumps(key))
    runner = user(berth, sources, f"[profile p]\ncredential_process = cat {answer}\n")
    return runner("capacity", "--regions", "us-east-1", status=1).stderr


@pytest.mark.parametrize(
    "expiry",
    [
        "2020-03-02T08:10:00UTC",
        "2020-03-02T08:10:00.123456 UTC",
        "2020-03-02 08:10:00 GMT",
        "2020-03-02 08:10:00 +0530",
        "2020-03-02 08:10:00.5 +0000",
        "2020-03-02T08:10:00,123456789-07:00",
        "20200302T081000Z",
        "Mon, 02 Mar 2020 08:10:00 GMT",
        "Mon, 2 Mar 2020 08:10:00 -0500",
        "Mon Mar  2 08:10:00 UTC 2020",
    ],
)
def test_an_expiry_is_the_moment_that_botocore_reads(berth, sources, expiry):
    assert f"expired at {parse(expiry).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" in expiring(
        berth, sources, expiry
    )


@pytest.mark.parametrize("expiry", ["2099-03-02T08:10:00 CST", "2099-02-30T08:10:00UTC", "soon"])
def test_an_expiry_is_never_guessed(berth, sources, expiry):
    assert "the expiry is not a time" in expiring(berth, sources, expiry)
