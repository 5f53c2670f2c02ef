"""berth user import, with files as spreadsheets and people save them."""

import csv
from base64 import b64encode

import pytest
from support.json_api import call, key_holder, refusal
from support.people import add_user, users_of, works

SHEET = "Name,Role,E-mail\nada,admin,ada@example.org\nbo,member,bo@example.org\n"
ADA_AND_BO = [("ada", "admin", "ada@example.org"), ("bo", "member", "bo@example.org")]
BY_ADDRESS = [(address, "member", address) for _, _, address in ADA_AND_BO]
FORMS = [
    (SHEET.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"), ADA_AND_BO),
    (SHEET.replace(",", "\t").encode("utf-16"), ADA_AND_BO),
    (b"sep=,\nUsers\n,,\n" + SHEET.replace("\nbo", "\n,,\n\nbo").encode() + b"Total,,\n", ADA_AND_BO),
    (
        'Full name,NetID,EMAIL ADDRESS,Access\n"L\xe9, Ada",ada,Ada <ada@example.org>,ADMIN\nBo B, bo ,mailto:bo@example.org\n'.encode(
            "latin-1"
        ),
        ADA_AND_BO,
    ),
    (b"Name,Email,Group\nAda L,ada@example.org,A\nBo B,bo@example.org,B\n", BY_ADDRESS),
    (b"Name,Surname,Student email\nAda,L,ada@example.org\nBo,B,bo@example.org\n", BY_ADDRESS),
    (b"Email list\nemail\nada@example.org\nbo@example.org\n", BY_ADDRESS),
    (b"email\nada@example.org\nbo@example.org\nada@example.org", BY_ADDRESS),
]


@pytest.fixture
def lab(server):
    return server.account("lab")


def upload(text, **more):
    return {"file": b64encode(text if isinstance(text, bytes) else text.encode()).decode()} | more


def imported(caller, text, **more):
    return call(caller, "POST", "/v1/user-imports", upload(text, **more))["users"]


def refused(caller, text, status=400):
    return refusal(caller, "POST", "/v1/user-imports", upload(text), status)


def allowances(lab, user):
    budgets = call(lab, "GET", f"/v1/budgets?user={user}")["budgets"]
    return {one["per"]: one["gpu_hours_limit"] for one in budgets if one["user"] and one["gpu_hours_limit"]}


def test_each_form_of_a_sheet_gives_the_same_users(lab):
    for file, expected in FORMS:
        users = imported(lab, file, dry_run=True)
        assert [(user["name"], user["role"], user["email"]) for user in users] == expected, file
    assert users_of(lab) == {"default": "admin"}


def test_the_command_prints_new_keys_as_csv_and_can_be_repeated(lab):
    rows = list(csv.DictReader(lab.berth("user", "import", "-", stdin=SHEET).stdout.splitlines()))
    assert [call(key_holder(lab.server, row), "GET", "/v1/whoami")["user"] for row in rows] == ["ada", "bo"]
    again = imported(lab, "user,role\nADA,\nbo,viewer\ncy,")
    assert [(user["outcome"], bool(user["secret_access_key"])) for user in again] == [
        ("unchanged", False),
        ("changed", False),
        ("added", True),
    ]
    assert users_of(lab) == {"ada": "admin", "bo": "viewer", "cy": "member", "default": "admin"}


def test_every_faulty_row_is_named_and_nothing_changes(lab):
    sheet = (
        'Class of 2027\nuser,role,email,GPU-hours per week,note\nada,member,,10,"two\nlines"\n'
        "bo,teacher\nc y\ndi,,not-an-address\nada,admin\ned,,,1.5\nfi,,,1.000\n,member\ngil,,,,,extra\n"
    )
    lines = refused(lab, sheet).splitlines()[1:]
    causes = [
        "'teacher'",
        "'c y'",
        "'not-an-address'",
        "row 3 says",
        "whole number",
        "two ways",
        "no user",
        "more cells",
    ]
    assert [line.partition(":")[0] for line in lines] == [f"Row {number}" for number in range(4, 12)]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))
    assert users_of(lab) == {"default": "admin"}


def test_a_file_that_cannot_be_used_is_refused_with_the_cause(lab):
    for file, cause in (
        (b"PK\x03\x04", "workbook"),
        ("ada,member\n", "No column is headed"),
        ("name\n", "no users"),
        ("name,role,Role\nada,member,admin", "Two columns"),
        ("name,GPU hours\nada,10", "per week"),
        ("name,Quota\nada,10", "'Quota'"),
        ("name,Biweekly hours\nada,10", "'Biweekly hours'"),
        ("name,Weekly budget ($)\nada,10", "is of money"),
        ("name,Hours/week,Weekly quota\nada,1,2", "Both 'Hours/week' and 'Weekly quota'"),
        ("name,Home email,Tutor's e-mail\nada", "Both 'Home email'"),
        ('name\n"ada\nbo', "Row 2: a quotation mark"),
        ("name\n" + "a\n" * 10_001, "10000 rows"),
        ("name\n" + "a" * (2 << 20), "2 MiB"),
    ):
        assert cause in refused(lab, file)
    assert "no admin" in refused(lab, "name,role\nada,member\ndefault,viewer", 409)
    assert users_of(lab) == {"default": "admin"}


def test_allowances_are_set_and_a_blank_keeps_one(lab):
    imported(lab, 'name,Weekly GPU hours,GPU-hours/month\nada,4.000E+01,"1,200"')
    assert allowances(lab, "ada") == {"week": 40, "month": 1200}
    imported(lab, "name;Weekly GPU hours;GPU-hours/month\nada;;1.500,00")
    assert allowances(lab, "ada") == {"week": 40, "month": 1500}


def test_likely_headers_are_read(lab):
    headers = ("Weekly allowance", "Hours/week", "Weekly GPU allowance (hours)", "GPU hrs/wk")
    for hours, header in enumerate(headers, 20):
        sheet = f"user,University email,Credit hours,GPU-hours used,{header}\nada,a@example.org,3,4,{hours} h"
        assert imported(lab, sheet)[0]["email"] == "a@example.org"
        assert allowances(lab, "ada") == {"week": hours}


def test_words_for_nothing_are_blank_and_none_removes_an_allowance(lab):
    header = "user,email,role,Hours/week,Hours/month\n"
    imported(lab, header + "ada,a@example.org,admin,10,30")
    for word in ("unlimited", "-", "N/A"):
        assert imported(lab, header + f"ada,{word},,{word}")[0]["outcome"] == "unchanged"
    said = lab.berth("user", "import", "-", stdin=header + "ada,none,Student,None\nbo,,Student").stderr
    assert said.count("Read the role Student as blank") == 1
    assert allowances(lab, "ada") == {"month": 30}
    assert users_of(lab) == {"ada": "admin", "bo": "member", "default": "admin"}


def test_a_fault_of_many_rows_is_one_line(lab):
    [line] = refused(lab, "user,role\n" + "".join(f"s{n},Pupil\n" for n in range(150))).splitlines()[1:]
    assert line.startswith("150 rows (2, 3, 4, 5, 6, ...): the role 'Pupil'")
    assert "--role" in line


def test_a_sheet_of_addresses_finds_those_who_are_there(lab):
    imported(lab, SHEET)
    again = imported(lab, "email,role\nADA@example.org,\nbo@example.org,viewer\ncy@example.org,")
    assert [(user["name"], user["outcome"]) for user in again] == [
        ("ada", "unchanged"),
        ("bo", "changed"),
        ("cy@example.org", "added"),
    ]
    add_user(lab, "robot", email="bo@example.org")
    assert "both bo and robot" in refused(lab, "email\nbo@example.org")


def test_a_class_gets_keys_again_when_the_admin_who_imported_it_leaves(lab):
    sheet = "user\n" + "".join(f"s{number:02}\n" for number in range(15))
    first = imported(add_user(lab, "tutor", "admin"), sheet)
    call(key_holder(lab.server, first[0]), "POST", "/v1/keys", {"name": "laptop"})
    said = lab.berth("user", "remove", "tutor", "--yes").stderr
    assert all(words in said.splitlines()[0] for words in ("14 users with no key", "berth user import"))
    assert "of s01 in lab" in said
    assert "and 5 more" in said
    assert not any(words in said for words in ("s14", lab.id, "meanwhile"))
    again = imported(lab, sheet)
    assert [user["new_key"] for user in again] == [False] + [True] * 14
    assert works(key_holder(lab.server, again[-1]))


def test_new_keys_replace_the_first_keys_of_all_but_the_caller(lab):
    old = key_holder(lab.server, imported(lab, SHEET)[0])
    laptop = key_holder(lab.server, call(old, "POST", "/v1/keys", {"name": "laptop"}))
    again = ("user", "import", "-", "--new-keys", "--yes")
    assert "1 would get a new key" in lab.berth(*again, "--dry-run", stdin="user\nada").stderr
    assert works(old)
    ada, own = csv.DictReader(lab.berth(*again, stdin="user\nada\ndefault").stdout.splitlines())
    assert own["secret_access_key"] == ""
    assert [works(key) for key in (old, key_holder(lab.server, ada), laptop, lab)] == [
        False,
        True,
        True,
        True,
    ]


def test_the_operator_must_say_which_accounts(lab):
    operator, other = lab.server.operator, lab.server.account("other")
    assert "Name the account" in refused(operator, SHEET)
    assert "with --account" in operator.berth("user", "import", "-", stdin=SHEET, status=1).stderr
    assert "Row 3: it names no account" in refused(operator, "name,team\nada,lab\nbo,")
    imported(operator, "name,team\nada,Lab\nada,other")
    imported(operator, "name,team\nbo,blue", account="lab", role="viewer")
    assert users_of(lab) == {"ada": "member", "bo": "viewer", "default": "admin"}
    assert users_of(other) == {"ada": "member", "default": "admin"}
    assert "Only the operator" in refused(add_user(lab, "boss", "admin"), "name,account\ncy,other")


def test_the_audit_entry_of_a_long_list_is_short(lab):
    imported(lab, "name\n" + "".join(f"user{row}\n" for row in range(150)))
    resources = lab.server.operator.berth.json("admin", "audit")[-1]["resources"]
    assert (len(resources), resources[-1]) == (101, "and 201 more")
