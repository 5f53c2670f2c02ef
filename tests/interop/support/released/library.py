"""The library's declarations, as lines of `expression -> type` that a compiler can judge."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PRELUDE = """
#include <type_traits>
#include <utility>
using namespace berth::client;
struct T {};  // stands for any template's argument
template <typename Type> Type an();
"""


def _compile(compiler: str, include: Path, source: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = [compiler, "-std=c++20", "-fsyntax-only", f"-I{include}", *options, "-xc++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, timeout=300, check=False)


def _calls(callee: str, node: Any, result: str) -> Iterator[str]:
    """With every argument, and then without each that has a default."""
    parameters = [each for each in node.get("inner", []) if each["kind"] == "ParmVarDecl"]
    for count in range(sum("init" not in each for each in parameters), len(parameters) + 1):
        arguments = ", ".join(f"an<{each['type']['qualType']}>()" for each in parameters[:count])
        yield f"{callee}({arguments}) -> {result}"


def _members(node: Any, name: str) -> Iterator[str]:
    public, in_order = node["tagUsed"] == "struct", []
    for member in node.get("inner", []):
        if member["kind"] == "AccessSpecDecl":
            public = member["access"] == "public"
        elif public and not member.get("isImplicit"):
            yield from _uses(member, name)
            in_order += [member["name"]] if member["kind"] == "FieldDecl" else []
    if in_order:
        # Designated initialisers must follow the members' order.
        yield f"{name}{{{', '.join(f'.{member} = {{}}' for member in in_order)}}} -> {name}"
    if node["definitionData"]["copyCtor"].get("simple"):
        yield f"{name}(an<const {name}&>()) -> {name}"


def _uses(node: Any, owner: str = "") -> Iterator[str]:
    kind, name = node["kind"], node.get("name", "")
    scoped = f"{owner}::{name}" if owner else name
    declared = node.get("type", {}).get("qualType", "")
    declared = re.sub(r"(?<!:)\bKind\b", f"{owner}::Kind", declared)
    result, qualifiers = declared.partition("(")[0].strip(), declared.rpartition(")")[2]
    self = f"an<{'const ' * ('const' in qualifiers)}{owner}{'&&' if '&&' in qualifiers else '&'}>()"
    if kind == "NamespaceDecl":
        for member in node.get("inner", []):
            yield from _uses(member)
    elif kind == "CXXRecordDecl" and node.get("completeDefinition"):
        yield from _members(node, scoped)
    elif kind == "ClassTemplateDecl":
        parameter, record = node["inner"][:2]
        yield from _members(record, f"{name}<T>")
        if "defaultArg" in parameter:
            yield f"an<{name}<>>() -> {name}<{parameter['defaultArg']['type']['qualType']}>"
    elif kind == "EnumDecl":
        yield from (f"{scoped}::{each['name']} -> {scoped}" for each in node["inner"] if "name" in each)
    elif kind == "TypeAliasDecl":
        yield f"an<{scoped}>() -> {declared}"
    elif kind == "FieldDecl":
        yield f"{scoped} -> {declared}"
    elif kind == "CXXConstructorDecl":
        yield from _calls(owner, node, owner)
    elif kind == "FunctionDecl" or node.get("storageClass") == "static":
        yield from _calls(scoped, node, result)
    elif kind == "CXXMethodDecl":
        yield from _calls(f"{self}.{name}", node, result)
    elif kind == "CXXConversionDecl":
        yield f"&{owner}::operator {result} -> {result} ({owner}::*)(){qualifiers}"


def declarations(include: Path) -> str:
    """Needs clang."""
    headers = sorted(f"#include <berth/{header.name}>" for header in (include / "berth").glob("*.h"))
    dump = ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=berth::client"]
    done = _compile("clang++-19", include, "\n".join(headers), *dump)
    done.check_returncode()
    namespaces = json.loads("[" + done.stdout.replace("\n}\n{", "\n},\n{") + "]")
    lines = {re.sub(r" ([&*])", r"\1", line) for each in namespaces for line in _uses(each)}
    return "\n".join(headers + sorted(re.sub(r"\bError\b", "berth::Error", line) for line in lines)) + "\n"


def complaints(released: str, include: Path) -> str:
    """What the compiler has against these uses of the headers in `include`. Empty if nothing."""
    source = [line for line in released.splitlines() if line.startswith("#")] + [PRELUDE]
    for line in released.splitlines():
        if not line.startswith("#"):
            use, _, kind = line.rpartition(" -> ")
            # A complaint begins with the file's name, so let that be the line itself.
            source += [
                f'#line 1 "expected {line}"',
                f"static_assert(std::is_same_v<decltype({use}), {kind}>);",
            ]
    done = _compile("c++", include, "\n".join(source), "-w")
    return done.stderr if done.returncode else ""
