"""Users, for tests that need more than an account's first key."""

from typing import Any

from support.json_api import call, key_holder
from support.server import Account


def add_user(admin: Account, name: str, role: str = "member", **more: Any) -> Account:
    return key_holder(admin.server, call(admin, "POST", "/v1/users", {"name": name, "role": role} | more))


def works(key: Account) -> bool:
    return {200: True, 401: False}[key.request("GET", "/v1/whoami").status]


def users_of(caller: Account, query: str = "") -> dict[str, str]:
    """Each one's role, by name."""
    return {user["name"]: user["role"] for user in call(caller, "GET", f"/v1/users?{query}")["users"]}
