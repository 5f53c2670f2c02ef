"""Where berth finds its keys and endpoints, with the aws CLI as the reference."""

import json
import os
import subprocess
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.key_sources import (
    AGENT_TOKEN,
    HUSH,
    ROLES,
    Sources,
    error,
    key_sources,
    secret_of,
    temporary,
    token_of,
)
from support.runner import Berth, dead_endpoint

ASK = ("capacity", "--regions", "us-east-1", "-o", "json", "--verbose")
ROLE = "role_arn = arn:aws:iam::123456789012:role/"
IN_ENVIRONMENT = {"AWS_ACCESS_KEY_ID": "AKIAenv", "AWS_SECRET_ACCESS_KEY": secret_of("AKIAenv")}
CONTAINER = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "{url}/container"}
CONTAINER_TOKEN = CONTAINER | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": AGENT_TOKEN}
# The mock is the metadata service in every test, but only these may ask it.
METADATA = {"AWS_EC2_METADATA_DISABLED": "false"}
WEB_IDENTITY = {"AWS_WEB_IDENTITY_TOKEN_FILE": "{home}/token", "AWS_ROLE_ARN": ROLE.split()[-1] + "web"}
PROCESS = "credential_process = cat {home}/answer.json\n"


def keys(key):
    token = f"aws_session_token = {token_of(key)}\n" if key.startswith("ASIA") else ""
    return f"aws_access_key_id = {key}\naws_secret_access_key = {secret_of(key)}\n{token}"


@dataclass
class User:
    runner: Berth
    sources: Sources
    home: Path

    def has(self, env=None, config="", credentials=""):
        def filled(text):
            return text.replace("{url}", self.sources.url).replace("{home}", str(self.home))

        for name, text in (("config", config), ("credentials", credentials)):
            (self.home / ".aws" / name).write_bytes(
                text if isinstance(text, bytes) else filled(text).encode()
            )
        return replace(self, runner=self.runner.with_env(**{k: filled(v) for k, v in (env or {}).items()}))

    def signers(self):
        """Who signed each call since this was last asked."""
        calls, self.sources.calls = self.sources.calls, []
        return [call.key for call in calls]

    def ask(self, *options, status=0):
        done = self.runner(*ASK, *options, status=status)
        assert HUSH not in done.stdout + done.stderr
        return done.stderr

    def ask_aws(self, *options):
        Berth(Path("aws"), self.runner.env)("ec2", "describe-capacity-reservations", *options)


@pytest.fixture
def user(berth):
    home = Path(berth.env["HOME"])
    (home / ".aws").mkdir()
    (home / "token").write_text(AGENT_TOKEN)
    (home / "answer.json").write_text(json.dumps({"Version": 1} | temporary("ASIAprocess")))
    with key_sources() as sources:
        runner = berth.at(sources.url).with_env(
            AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, AWS_EC2_METADATA_SERVICE_ENDPOINT=sources.url
        )
        yield User(runner, sources, home)


def case(signers, env=None, config="", credentials="", options=()):
    return signers, {"env": env, "config": config, "credentials": credentials}, options


CASES = {
    "the environment, before files": case(
        ["AKIAenv"], IN_ENVIRONMENT, credentials="[default]\n" + keys("AKIAfile")
    ),
    "a session in the environment": case(
        ["ASIAenv"],
        {
            "AWS_ACCESS_KEY_ID": "ASIAenv",
            "AWS_SECRET_ACCESS_KEY": secret_of("ASIAenv"),
            "AWS_SESSION_TOKEN": token_of("ASIAenv"),
        },
    ),
    "the environment, before AWS_PROFILE": case(
        ["AKIAenv"], IN_ENVIRONMENT | {"AWS_PROFILE": "dev"}, credentials="[dev]\n" + keys("AKIAdev")
    ),
    "--profile, before the environment": case(
        ["ASIAdev"], IN_ENVIRONMENT, credentials="[dev]\n" + keys("ASIAdev"), options=["--profile", "dev"]
    ),
    "the credentials file, before a process": case(
        ["AKIAfile"], config="[default]\n" + PROCESS, credentials="[default]\n" + keys("AKIAfile")
    ),
    "a process, before the config file": case(
        ["ASIAprocess"], config="[default]\n" + keys("AKIAconfig") + PROCESS
    ),
    "the config file, before a container": case(
        ["AKIAconfig"],
        CONTAINER_TOKEN | {"AWS_PROFILE": "my team"},
        config='[profile "my team"]\n' + keys("AKIAconfig"),
    ),
    "a chain of roles": case(
        ["AKIAbase", "ASIAinner", "ASIAouter"],
        config=f"[default]\n{ROLE}outer\nsource_profile = mid\n[profile mid]\n{ROLE}inner\nsource_profile = base\n",
        credentials="[base]\n" + keys("AKIAbase"),
    ),
    "a role that is its own source": case(
        ["AKIAself", "ASIArole"],
        config=f"[default]\n{ROLE}role\nsource_profile = default\n",
        credentials="[default]\n" + keys("AKIAself"),
    ),
    "a role from the environment": case(
        ["AKIAenv", "ASIArole"],
        IN_ENVIRONMENT,
        f"[profile r]\n{ROLE}role\ncredential_source = Environment\n",
        options=["--profile", "r"],
    ),
    "a role from the instance": case(
        ["ASIAinstance", "ASIArole"],
        METADATA,
        f"[default]\n{ROLE}role\ncredential_source = Ec2InstanceMetadata\n",
    ),
    "a web identity, before files": case(
        [None, "ASIAweb"], WEB_IDENTITY, credentials="[default]\n" + keys("AKIAfile")
    ),
    "a web identity in a profile": case(
        [None, "ASIAweb"], config=f"[default]\n{ROLE}web\nweb_identity_token_file = {{home}}/token\n"
    ),
    "a container, before the instance": case(["ASIAcontainer"], CONTAINER_TOKEN | METADATA),
    "a pod's token file": case(
        ["ASIAcontainer"], CONTAINER | {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "{home}/token"}
    ),
    "the instance": case(["ASIAinstance"], METADATA),
}


@pytest.mark.parametrize("name", CASES)
def test_finds_the_keys_that_the_aws_cli_finds(user, name):
    signers, settings, options = CASES[name]
    user = user.has(**settings)
    user.ask(*options)
    assert user.signers() == signers
    user.ask_aws(*options)
    assert user.signers() == signers


def test_a_role_gets_its_settings_and_is_assumed_once_for_all_regions(user):
    role = f"{ROLE}role\nsource_profile = default\nexternal_id = a&b=c\nduration_seconds = 900\nrole_session_name = me\n"
    user.has(config="[default]\n" + role, credentials="[default]\n" + keys("AKIAbase")).ask(
        "--regions", "eu-west-1,us-west-2"
    )
    assumed, *calls = user.sources.calls
    assert {
        "ExternalId": "a&b=c",
        "DurationSeconds": "900",
        "RoleSessionName": "me",
    }.items() <= assumed.parameters.items()
    assert sorted((call.key, call.region) for call in calls) == [
        ("ASIArole", region) for region in ("eu-west-1", "us-east-1", "us-west-2")
    ]


def test_sso_goes_through_the_aws_cli(user):
    program = user.home / "aws"
    program.write_text(f'#!/bin/sh\necho "$@" > {user.home}/arguments\ncat {user.home}/answer.json\n')
    program.chmod(0o755)
    user = user.has(
        {"PATH": f"{user.home}:{os.environ['PATH']}"}, "[default]\nsso_account_id = 1\nsso_role_name = r\n"
    )
    user.ask()
    assert user.signers() == ["ASIAprocess"]
    assert (
        user.home / "arguments"
    ).read_text() == "configure export-credentials --profile=default --format=process\n"
    program.write_text("#!/bin/sh\necho Token has expired >&2\nexit 255\n")
    said = user.ask(status=1)
    assert "Token has expired" in said and "aws sso login --profile 'default'" in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(user, encoding):
    user.has(
        credentials=f"; Clés\n[default]\n{keys('ASIAfile')}".replace("\n", " \r\n").encode(encoding)
    ).ask()
    assert user.signers() == ["ASIAfile"]


SELF_ROLE = f"[default]\n{ROLE}role\nsource_profile = default\n"
REFUSALS = {
    "run 'aws configure'": {},
    "AWS_SECRET_ACCESS_KEY is not": {
        "env": {"AWS_ACCESS_KEY_ID": "AKIAenv"},
        "credentials": "[default]\n" + keys("AKIAfile"),
    },
    "but no aws_access_key_id": {"env": METADATA, "credentials": "[default]\n" + keys("")},
    "did you mean 'prod'?": {"env": {"AWS_PROFILE": "prd"}, "credentials": "[prod]\n" + keys("AKIAfile")},
    "credentials:2: expected 'name = value'": {"credentials": "[default]\n" + secret_of("AKIAfile")},
    "goes round in a loop: 'default' -> 'default'": {"config": SELF_ROLE},
    "exactly one of source_profile and credential_source": {"config": f"[default]\n{ROLE}role\n"},
    "the answer is not a JSON object": {
        "config": f"[default]\ncredential_process = echo {HUSH}\n" + keys("AKIAconfig")
    },
    "'bad key [hidden]'": {
        "config": f"[default]\ncredential_process = sh -c 'echo bad key {secret_of('k')} >&2; exit 3'\n"
    },
    "HTTP status 401": {"env": CONTAINER | METADATA},
    "absent": {"env": WEB_IDENTITY | {"AWS_WEB_IDENTITY_TOKEN_FILE": "{home}/absent"}},
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_broken_source_is_named_and_no_other_is_tried(user, cause):
    assert cause in user.has(**REFUSALS[cause]).ask(status=1)
    assert user.signers() == []


def test_expired_keys_are_not_sent(user):
    (user.home / "answer.json").write_text(
        json.dumps({"Version": 1} | temporary("ASIAold", life=timedelta(hours=-1)))
    )
    assert "expired at" in user.has(config="[default]\n" + PROCESS).ask(status=1)
    assert user.signers() == []


@pytest.mark.parametrize(
    ("env", "where", "reply", "cause"),
    [
        (
            WEB_IDENTITY,
            "AssumeRoleWithWebIdentity",
            (400, error("InvalidIdentityToken", AGENT_TOKEN)),
            "InvalidIdentityToken",
        ),
        (CONTAINER_TOKEN, "/container", (200, json.dumps({"SecretAccessKey": HUSH})), "no AccessKeyId"),
        (CONTAINER_TOKEN, "/container", (403, HUSH), "HTTP status 403"),
        (METADATA, ROLES, (404, ""), "found no instance role"),
        (METADATA, "/latest/api/token", (403, ""), "HTTP status 403"),
    ],
)
def test_a_refusal_is_reported_without_its_secrets(user, env, where, reply, cause):
    user.sources.broken[where] = reply
    assert cause in user.has(env).ask(status=1)


def test_a_token_that_the_server_repeats_is_hidden(user):
    # AWS answers a wrong signature with the request that it expected.
    expected = f"The Canonical String should have been\nx-amz-security-token:{token_of('ASIAfile')}\n"
    user.sources.broken["DescribeCapacityReservations"] = (403, error("SignatureDoesNotMatch", expected))
    assert "SignatureDoesNotMatch" in user.has(credentials="[default]\n" + keys("ASIAfile")).ask(status=1)


@pytest.mark.parametrize("path", ["/", "/ec2", "/a%20b/c~d/%E2%9C%93", "/a//b/./c"])
def test_signatures_agree_with_botocore_behind_a_path(user, path):
    user.has(IN_ENVIRONMENT).ask("--endpoint-url", user.sources.url + path, "--instance-types", "p5.*,é &=+")
    assert user.signers() == ["AKIAenv"]


def test_a_services_endpoint_outranks_the_general_one(user):
    user.has(IN_ENVIRONMENT | {"AWS_ENDPOINT_URL": dead_endpoint(), "AWS_ENDPOINT_URL_EC2": "{url}"}).ask()
    assert user.signers() == ["AKIAenv"]


def test_proxies_carry_calls_but_never_an_agents_keys(user):
    with key_sources() as proxy:
        user = user.has(METADATA | {"HTTP_PROXY": proxy.url})
        user.ask()
        assert (proxy.proxied, [call.key for call in proxy.calls], user.signers()) == (
            ["POST"],
            ["ASIAinstance"],
            [],
        )
        user.has({"NO_PROXY": "example.com,127.0.0.1"}).ask()
        assert (proxy.proxied, user.signers()) == (["POST"], ["ASIAinstance"])


def test_a_dead_proxy_is_named_without_its_password(user):
    proxy = dead_endpoint().replace("//", f"//me:{HUSH}@")
    assert "a proxy is set" in user.has(IN_ENVIRONMENT | {"http_proxy": proxy}).ask(status=1)


def test_tls_trusts_the_named_bundle_through_a_proxy_too(user):
    pem = user.home / "ca.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    pem.write_bytes(subprocess.run([*make.split(), "-keyout", "-"], capture_output=True, check=True).stdout)
    with key_sources(pem) as secure:
        user = user.has(IN_ENVIRONMENT | {"AWS_ENDPOINT_URL": secure.url})
        assert "certificate" in user.ask(status=1)
        assert "does not exist" in user.ask("--ca-bundle", "absent.pem", status=1)
        assert secure.calls == []
        user.ask("--ca-bundle", pem)
        user.has(config="[default]\nca_bundle = ~/ca.pem\n").ask()
        user.sources.tunnel_port = urlsplit(secure.url).port
        user.has({"AWS_CA_BUNDLE": str(pem), "https_proxy": user.sources.url}).ask()
        assert (len(secure.calls), user.sources.proxied) == (3, ["CONNECT"])
