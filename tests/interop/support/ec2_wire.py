"""EC2's wire format, taken from botocore's model so that a mock cannot share a mistake with the client."""

from datetime import datetime
from functools import cache
from typing import Any
from xml.sax.saxutils import escape

import botocore.session


@cache
def _operation(action: str) -> Any:
    return _ec2().operation_model(action)


@cache
def _ec2() -> Any:
    return botocore.session.get_session().get_service_model("ec2")


def _xml(value: Any, shape: Any) -> str:
    if shape.type_name == "structure":
        members = ((name, shape.members[name]) for name in value if name in shape.members)
        return "".join(_element(member, name, value[name]) for name, member in members)
    if shape.type_name == "list":
        return "".join(_element(shape.member, "member", item) for item in value)
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def _element(shape: Any, default_name: str, value: Any) -> str:
    name = shape.serialization.get("name", default_name)
    return f"<{name}>{_xml(value, shape)}</{name}>"


def write_reply(action: str, members: dict[str, Any]) -> bytes:
    """Takes the members as boto3 would give them."""
    shape = _operation(action).output_shape
    return (
        f'<{action}Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"><requestId>0</requestId>'
        f"{_xml(members, shape) if shape else ''}</{action}Response>"
    ).encode()


def write_error(code: str, message: str) -> bytes:
    error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    return f"<Response><Errors>{error}</Errors><RequestID>0</RequestID></Response>".encode()


def _query_name(name: str, shape: Any) -> str:
    written = shape.serialization.get("queryName") or shape.serialization.get("name", name)
    return str(written[0].upper() + written[1:])


def _read(tree: Any, shape: Any) -> Any:
    if shape.type_name == "structure":
        names = {_query_name(name, member): name for name, member in shape.members.items()}
        return {names[key]: _read(branch, shape.members[names[key]]) for key, branch in tree.items()}
    if shape.type_name == "list":
        return [_read(tree[str(index + 1)], shape.member) for index in range(len(tree))]
    readers: dict[str, Any] = {
        "integer": int,
        "long": int,
        "boolean": {"true": True, "false": False}.__getitem__,
        "timestamp": datetime.fromisoformat,
    }
    return readers.get(shape.type_name, str)(tree)


def read_request(form: dict[str, str]) -> dict[str, Any]:
    """Gives the parameters as boto3 would take them. One that the model lacks or requires raises KeyError."""
    tree: dict[str, Any] = {}
    for key, value in form.items():
        *path, last = key.split(".")
        branch = tree
        for step in path:
            branch = branch.setdefault(step, {})
        branch[last] = value
    shape = _operation(tree.pop("Action")).input_shape
    del tree["Version"]
    parameters: dict[str, Any] = _read(tree, shape)
    if missing := set(shape.required_members) - set(parameters):
        raise KeyError(missing)
    return parameters
