"""What the program says that it has: commands, routes, EC2 actions and metrics, and its OpenAPI file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from support.released.snapshot import Names
from support.runner import Berth
from support.server import Server

# Help leaves these out, so the parser is asked about each.
UNLISTED = ["--accessibility", "--app=x", "--exact", "--lang=en", "--no-emoji"]
UNLISTED += ["--service=ec2", "--show-query", "--show-quota"]


def _section(text: str, title: str) -> Iterator[tuple[str, str]]:
    """Each label under a title of a command's help, and what is said of it."""
    section = re.search(rf"^{title}:\n((?:  .*\n)+)", text, re.MULTILINE)
    for entry in re.split(r"^  (?=\S)", section[1] if section else "", flags=re.MULTILINE)[1:]:
        label, said = re.split(r"\s{2,}|\n", entry, maxsplit=1)
        yield label, " ".join(re.sub(r"\|\n +", "|", said).split())


def _choices(name: str, said: str) -> set[str]:
    listed = re.search(r"\(([\w-]+(?:\|[\w-]+)+)[;)]", said)
    return {f"{name}={choice}" for choice in listed[1].split("|")} if listed else set()


def _arguments(text: str) -> set[str]:
    names = set()
    usage = text[text.index("Usage:") :].partition("\n\n")[0]
    for position, (label, said) in enumerate(_section(text, "Arguments"), 1):
        name = f"{position}:{label}"
        names |= {name} | _choices(name, said) | ({f"{name}..."} if f"{label}..." in usage else set())
    for label, said in _section(text, "Options"):
        spellings = re.findall(r"(?:^| )(-[\w-]+)", label)
        takes_value = not label.endswith(spellings[-1])
        for spelling in spellings:
            names.add(spelling + "=" * takes_value)
            names |= _choices(spelling, said) if spelling.startswith("--") else set()
    return names


def commands(berth: Berth) -> Names:
    """`--count=` takes a value, `--sort=price` is one of a choice, and `1:NAME` is the first argument."""
    manual = berth("manual", "markdown").stdout
    names = {"berth": _arguments(berth("help", "all").stdout)}
    for command, text in re.findall(r"^## (berth .*)\n\n```text\n((?s:.*?))```", manual, re.MULTILINE):
        names[command] = _arguments(text)
        for option in UNLISTED if "--strict" in names[command] or command.startswith("berth watch") else []:
            said = berth(*command.split()[1:], option, "--no-such-option", status=1).stderr
            if "--no-such-option" in said:
                names[command].add(re.sub("=.*", "=", option))
    return names


def routes(server: Server) -> Names:
    """Who may call each, and the fields of its query or body. `name:optional` may be left out."""
    names = {}
    for route in server.operator.api("GET", "/v1/routes")["routes"]:
        held = {f"access={route['access']}", f"operation={route['operation']}"}
        held |= {field["name"] for field in route["fields"]}
        held |= {f"{field['name']}:optional" for field in route["fields"] if not field["required"]}
        names[f"{route['method']} {route['path']}"] = held
    return names


def _properties(spec: Any, node: Any, path: str) -> Iterator[str]:
    """References are followed, so that it does not matter where a schema is spelled out."""
    node = _followed(spec, node)
    types = node.get("type", [])
    yield path
    for kind in [types] if isinstance(types, str) else types:
        if kind not in ("object", "array", "null") and "enum" not in node:
            yield f"{path}:{kind}"
    yield from (f"{path}={value}" for value in node.get("enum", []))
    for name, member in node.get("properties", {}).items():
        yield from _properties(spec, member, f"{path}.{name}".removeprefix("."))
    for key, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(node.get(key), dict):
            yield from _properties(spec, node[key], path + step)
    for branch in node.get("oneOf", []) + node.get("anyOf", []) + node.get("allOf", []):
        yield from _properties(spec, branch, path)


def _followed(spec: Any, node: Any) -> Any:
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = spec["components"][section][name]
    return node


def openapi(file: Path) -> Names:
    spec = yaml.load(file.read_text(), yaml.CSafeLoader)
    names: Names = defaultdict(set)
    for path, methods in spec["paths"].items():
        for method in methods.keys() - {"parameters"}:
            route, operation = f"{method.upper()} {path}", methods[method]
            for given in methods.get("parameters", []) + operation.get("parameters", []):
                parameter = _followed(spec, given)
                names[f"{route} takes"].update(_properties(spec, parameter["schema"], parameter["name"]))
            for verb, body in (
                ("takes", operation.get("requestBody", {})),
                ("gives", operation["responses"]["200"]),
            ):
                for content in _followed(spec, body).get("content", {}).values():
                    names[f"{route} {verb}"].update(_properties(spec, content["schema"], ""))
    error = spec["components"]["responses"]["Error"]["content"]["application/json"]["schema"]
    names["an error gives"].update(_properties(spec, error, ""))
    # A client that is generated from the file names its types after these.
    names["schemas"].update(spec["components"]["schemas"])
    return {subject: held - {""} for subject, held in names.items()}


def ec2_actions(server: Server) -> Names:
    """Those of EC2's actions that the server knows, each with its filters."""
    model = server.ec2.meta.service_model
    names: Names = {}
    for action in [*model.operation_names, "GetCallerIdentity"]:
        unknown_filter = {"Filter.1.Name": "no-such-filter", "Filter.1.Value.1": "x"}
        said = server.operator.query(action, unknown_filter).body.decode()
        if "<Code>InvalidAction</Code>" not in said:
            listed = re.search(r"no-such-filter.*?(?: are|:) (.*?)\.?</Message>", said)
            names[action] = set(re.split(", | and | or ", listed[1])) if listed else set()
    return names


def metrics(text: str) -> Names:
    """Each one's type and labels."""
    names = {}
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.MULTILINE):
        labels = " ".join(re.findall(rf"^{name}(?:_bucket)?\{{(.*)\}}", text, re.MULTILINE))
        names[name] = {f"type={kind}", *re.findall(r'(\w+)="', labels)}
    return names
