"""Tokens that read only some tables, and links to one dashboard."""

import base64
import copy
import hashlib
import hmac
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import WINDOWS, Project
from support.server import Server, wait_until

# Every name and value that a narrow token must not learn has this in it.
HIDDEN = "hush"
WITHHELD = "may show what this token cannot read"

SHOPS = """
    filters:
      city: {type: select, sql: SELECT DISTINCT city FROM hush.hush_pay}
      who: {type: select, sql: SELECT DISTINCT who FROM hush.hush_pay}
    tiles:
      - {title: hush all, sql: FROM hush.hush_pay}
      - title: People
        sql: SELECT who FROM hush.hush_pay WHERE ($city IS NULL OR city = $city) AND ($who IS NULL OR who = $who) ORDER BY 1
      - {chart: bar, x: city, y: n, sql: "SELECT city, count(*) n FROM hush.hush_pay WHERE $city IS NULL OR city = $city GROUP BY 1"}
      - sql: SELECT who::INT FROM hush.hush_pay WHERE city <> $city
"""


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("readers") / "firm")
    project.write("tarn.yaml", "")
    rows = "('Oslo', 'Ana', 1), ('Oslo', 'Bo', 2), ('hush town', 'hush boss', 999)"
    project.model("hush_pay", f"FROM (VALUES {rows}) t(city, who, pay)", schema="hush")
    project.model("hush_broken", "SELECT error('hush failure') AS n", schema="hush")
    oslo = """FROM ${ref("hush_pay")} WHERE city LIKE 'O%o'"""
    check = {"name": "hush_rule", "expect": "pay < 2", "onFail": "quarantine", "tolerate": "50%"}
    project.model("staff", oslo, schema="gold", tarn={"checks": [check]})
    project.model("late", 'FROM ${ref("hush_broken")}', schema="gold")
    project.model("oslo", oslo, schema="gold", type="view")
    project.model("twice", 'FROM ${ref("oslo")}', schema="gold", type="view")
    project.model("casts", 'SELECT who::INT AS n FROM ${ref("hush_pay")}', schema="gold", type="view")
    project.model(
        "helped",
        """pre_operations {
             CREATE TEMP MACRO top(c) AS (SELECT max(who) FROM ${ref("hush_pay")} WHERE city LIKE c);
             CREATE TEMP VIEW everyone AS FROM ${ref("hush_pay")};
             SET VARIABLE word = 'hush word'
           }
           SELECT top('Oslo') AS who, (SELECT count(*) FROM everyone) AS n""",
        schema="gold",
        type="view",
    )
    project.write("dashboards/shops.yaml", SHOPS)
    project.write("dashboards/hush_board.yaml", "tiles: [{sql: FROM hush.hush_pay}, {sql: FROM gold.staff}]")
    project.write("dashboards/hush_typo.yaml", "tiles: [{sql: FROM gold.staff}, {nope: 1}]")
    project.write(
        "dashboards/open.yaml",
        """
        filters: {who: {type: select, sql: SELECT who FROM gold.oslo ORDER BY 1}}
        tiles: [{sql: FROM gold.oslo WHERE $who IS NULL OR who = $who}, {sql: FROM gold.late}]
        """,
    )
    project.write("workflows/hush_flow.yaml", {"on": [{"event": "go"}]})
    project.run(status=1)
    with Server(project, "--paused") as server:
        yield server


def holding(server, token):
    other = copy.copy(server)
    other.token = token
    return other


def add(server, name, *args):
    return holding(server, server.project.tarn("token", "add", name, *args).stdout.strip())


def share(server, *args):
    return holding(server, server.project.tarn("share", *args).stdout.strip().partition("#share=")[2])


@pytest.fixture(scope="module")
def reader(owner):
    return add(owner, "ana", "--read", "gold.*")


@pytest.fixture(scope="module")
def link(owner):
    return share(owner, "shops", "--filter", "city=Oslo", "--name", "oslo")


def ask(server, sql):
    return server.request("POST", "/api/sql", {"sql": sql})


def tile(server, dashboard, index, status=200, **filters):
    return server.post(f"/api/dashboards/{dashboard}/tiles/{index}", {"filters": filters}, status)


# What each route that is not the owner's alone is sent. A new one has to be added here.
OPENED = {
    "GET /": ("anyone", None),
    "GET /static/:file": ("anyone", None),
    "GET /healthz": ("anyone", None),
    "GET /api/access": ("link", None),
    "GET /api/dashboards/:name": ("link", None),
    "POST /api/dashboards/:name/tiles/:index": ("link", {}),
    "GET /api/dashboards/:name/filters/:filter": ("link", None),
    "GET /api/dashboards": ("reader", None),
    "GET /api/tables": ("reader", None),
    "GET /api/tables/:name": ("reader", None),
    "GET /api/tables/:name/profile": ("reader", None),
    "GET /api/tables/:name/preview": ("reader", None),
    "GET /api/views": ("reader", None),
    "POST /api/sql": ("reader", {"sql": "FROM gold.oslo"}),
    "POST /api/explore/:name": ("reader", {"questions": [{}]}),
    "POST /api/explore/:name/sql": ("reader", {"questions": [{}]}),
}
RANKS = ["anyone", "link", "reader", "owner"]


def test_every_route_with_every_kind_of_token(owner, reader, link):
    routes = {f"{r['method']} {r['path']}": r["audience"] for r in owner.get("/api/routes")["routes"]}
    assert {route: who for route, who in routes.items() if who != "owner"} == {
        route: who for route, (who, _) in OPENED.items()
    }
    expired, revoked = (
        add(owner, "old", "--read", "*.*", "--expires", "1ms"),
        add(owner, "gone", "--read", "*.*"),
    )
    owner.project.tarn("token", "revoke", "gone")
    strangers = [holding(owner, ""), holding(owner, reader.token[:-1]), expired, revoked]
    callers = [("anyone", each) for each in strangers] + [
        ("link", link),
        ("reader", reader),
        ("owner", owner),
    ]
    for route, audience in routes.items():
        method, pattern = route.split()
        body = OPENED[route][1] if route in OPENED else b"not JSON" if method == "POST" else None
        is_dashboard = "/dashboards/" in pattern

        def call(server, name, method=method, pattern=pattern, body=body):
            parts = {"name": name, "file": "icon.svg", "index": "0", "filter": "who", "id": "none"}
            return server.request(method, re.sub(r":(\w+)", lambda part: parts[part[1]], pattern), body)

        for kind, server in callers:
            own = "gold.oslo" if not is_dashboard else "shops" if kind == "link" else "open"
            reply = call(server, "nothing" if kind == "owner" else own)
            if RANKS.index(kind) < RANKS.index(audience):
                assert reply.status == (401 if kind == "anyone" else 403), (route, kind)
            elif kind == "owner":
                assert reply.status not in (401, 403), route
                continue
            else:
                has_no_choices = kind == "link" and ":filter" in pattern
                assert reply.status == (404 if has_no_choices else 200), (route, kind, reply.text)
            assert HIDDEN not in reply.text.lower(), (route, kind)
            if kind == "anyone" or ":name" not in pattern:
                continue
            # What is hidden answers exactly as what is absent, and a near miss gets no hint.
            names = (
                ["hush_board", "hush_typo"] if is_dashboard else ["hush.hush_pay", "gold.staff_quarantine"]
            )
            absent = call(server, "hus.absent")
            for name in [*names, "hush_pay", "hush_boar"]:
                reply = call(server, name)
                assert (reply.status, reply.text.replace(name, "hus.absent")) == (absent.status, absent.text)
            assert absent.status in (403, 404) and HIDDEN not in absent.text
    assert len(owner.runs()) == 1


def test_a_reader_sees_its_tables_and_not_how_they_are_made(owner, reader):
    names = [table["name"] for table in reader.get("/api/tables")["tables"]]
    assert names == ["gold.casts", "gold.helped", "gold.oslo", "gold.staff", "gold.twice"]
    assert [each["name"] for each in reader.get("/api/dashboards")["dashboards"]] == ["open"]
    for path in ["/api/tables/gold.staff", "/api/dashboards/open"]:
        assert HIDDEN in json.dumps(owner.get(path))
        assert HIDDEN not in json.dumps(reader.get(path))
    assert tile(reader, "open", 0, who="Bo")["rows"] == [["Oslo", "Bo", "2"]]
    assert "could not be computed" in tile(reader, "open", 1, 400)["error"]["message"]


@pytest.mark.long
def test_exploring_keeps_to_the_token_and_shares_no_answers(owner, reader):
    def explore(server, table, status=200, column="who"):
        return server.post(f"/api/explore/{table}", {"questions": [{"by": [{"column": column}]}]}, status)

    twin = add(owner, "twin", "--read", "gold.*")
    assert HIDDEN in str(explore(owner, "hush.hush_pay"))
    explore(reader, "hush.hush_pay", 404)
    answers = [explore(each, "gold.oslo") for each in (owner, reader, twin, reader)]
    assert [answer["cached"] for answer in answers] == [0, 0, 0, 1]
    assert all(answer["results"][0]["rows"] == [["Ana"], ["Bo"]] for answer in answers)
    assert WITHHELD in str(explore(reader, "gold.casts", 400, "n"))
    reader.post("/api/dashboards/mine/edit", {"add": [{"sql": "FROM hush.hush_pay"}]}, 403)
    assert not (owner.project.folder / "dashboards/mine.yaml").exists()


def test_a_view_works_without_what_is_behind_it(reader):
    reply = ask(
        reader, "SELECT o.who, h.who, h.n FROM gold.twice o, GOLD.Helped h, gold.staff s WHERE o.pay = s.pay"
    )
    assert reply.json()["rows"] == [["Ana", "Bo", "3"]]
    # These would fail on the row that the view leaves out, if they met it.
    for trap in ["CASE WHEN pay > 100 THEN error(who) END IS NULL", "(pay * 100)::UTINYINT > 0"]:
        assert ask(reader, f"SELECT count(*) FROM gold.twice WHERE {trap}").json()["rows"] == [["2"]]


REFUSED = {
    "FROM hush.hush_pay": "may not read it",
    "FROM gold.oslo, HUSH.hush_pay": "may not read it",
    "SELECT (SELECT max(pay) FROM hush.hush_pay) FROM gold.oslo": "may not read it",
    "DESCRIBE hush.hush_pay": "may not read it",
    "FROM gold.staff_quarantine": "may not read it",
    'FROM gold."../hush/hush_pay"': "cannot be used here",
    "FROM gold.pay": "may not read it",
    "FROM tarn.steps": "may not read it",
    "FROM gold.oslo, information_schema.tables": "may not read it",
    "FROM gold.oslo, pg_catalog.pg_class": "may not read it",
    "FROM gold.oslo, duckdb_views()": "cannot be used here",
    "FROM gold.oslo, query_table('hush.hush_pay')": "cannot be used here",
    "SHOW ALL TABLES": "cannot be used here",
    "FROM gold.helped, everyone": "may not read it",
    "WITH RECURSIVE everyone AS (FROM everyone UNION FROM everyone) FROM everyone, gold.helped": "circular",
    "WITH everyone AS (FROM everyone) FROM everyone, gold.helped": "may not read it",
    "SELECT json_serialize_plan('FROM hush.hush_pay') FROM gold.oslo": "cannot be used here",
    "SELECT top('%') FROM gold.helped": "does not exist",
    "SELECT getvariable('word') FROM gold.helped": "cannot use function",
    "SELECT $word FROM gold.helped": "has no value",
    "SELECT pay.stats() FROM gold.oslo": "cannot use function",
    "SELECT filename FROM gold.oslo": "not found",
    "SELECT woh FROM gold.oslo": "woh",
    "FROM gold.casts WHERE n > 0": WITHHELD,
}


def test_sql_learns_nothing_of_other_tables(reader):
    with ThreadPoolExecutor(2) as pool:
        replies = pool.map(lambda sql: ask(reader, sql), REFUSED)
    for (sql, reason), reply in zip(REFUSED.items(), replies, strict=True):
        assert reply.status == 400 and reason in reply.text, (sql, reply.text)
        assert HIDDEN in sql or HIDDEN not in reply.text, (sql, reply.text)


def test_a_quarantine_has_to_be_named(owner):
    auditor = add(owner, "auditor", "--read", "gold.*_quarantine", "--read", "tarn.*")
    assert ask(auditor, "SELECT who FROM gold.staff_quarantine").json()["rows"] == [["Bo"]]
    assert ask(auditor, "FROM gold.staff").status == ask(auditor, "FROM tarn.runs").status == 400


def test_a_link_cannot_lift_its_filters(owner, link):
    shown = link.get("/api/dashboards/shops")
    assert len(shown["tiles"]) == 3 and "clicks" not in shown["tiles"][1]
    assert [(f["name"], f["type"], f.get("fixed"), f.get("default")) for f in shown["filters"]] == [
        ("city", "text", True, "Oslo"),
        ("who", "text", None, None),
    ]
    assert tile(link, "shops", 0)["rows"] == [["Ana"], ["Bo"]]
    assert tile(link, "shops", 0, city="Oslo", who="Bo")["rows"] == [["Bo"]]
    assert tile(link, "shops", 0, who="hush boss")["rows"] == []
    assert tile(link, "shops", 1)["rows"] == [["Oslo", "2"]]
    for lifted in [{"city": ""}, {"city": "hush town"}, {"CITY": ""}, {"city": None}]:
        tile(link, "shops", 0, 400, **lifted)
    tile(link, "shops", 3, 404)
    link.get("/api/dashboards/shops/filters/city", 404)
    link.get("/api/dashboards/open", 404)
    assert HIDDEN in str(tile(owner, "shops", 3, 400, city="Oslo"))
    assert HIDDEN not in str(tile(link, "shops", 2, 400))


@pytest.mark.long
def test_a_link_follows_edits_and_fails_closed(owner):
    period = "filters: {days: {type: dateRange, sql: 'SELECT 1, 2'}}\ntiles:\n"
    both = "  - sql: SELECT $days_from, $days_to\n"
    owner.project.write("dashboards/hush_edited.yaml", period + both)
    narrow = share(owner, "hush_edited", "--filter", "days=2024-01-01..2024-01-31")
    whole = share(owner, "hush_edited")
    owner.project.write("dashboards/hush_edited.yaml", period + "  - sql: SELECT $days_from\n" + both)
    assert tile(narrow, "hush_edited", 0)["rows"] == [["2024-01-01", "2024-01-31"]]
    tile(narrow, "hush_edited", 1, 404)
    assert whole.get("/api/dashboards/hush_edited/filters/days")["rows"] == [["1", "2"]]
    owner.project.write("dashboards/hush_edited.yaml", "tiles: [{sql: SELECT 1}]")
    assert "has changed" in tile(narrow, "hush_edited", 0, 404)["error"]["message"]


@pytest.mark.long
def test_revoking_stops_a_query_under_way(owner):
    slow = add(owner, "slow", "--read", "gold.oslo")
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(ask, slow, "SELECT sum(range) FROM range(10000000000000)")
        wait_until(lambda: list(owner.project.folder.glob(".tarn/scratch/**/job.json")))
        owner.project.tarn("token", "revoke", "slow")
        assert "token has ended" in reply.result().text
    slow.get("/api/access", 401)


def test_only_hashes_are_stored(owner, reader, link):
    folder = owner.project.folder / ".tarn/tokens"
    assert folder.stat().st_mode & (0o007 if WINDOWS else 0o077) == 0  # Wine makes administrators the group
    listed = owner.project.tarn("token", "list", "--json").stdout
    kept = "".join(path.name + path.read_text() for path in folder.iterdir()) + listed + owner.log
    assert reader.token[5:] not in kept and link.token[5:] not in kept
    by_name = {token["name"]: token for token in json.loads(listed)["tokens"]}
    assert (by_name["ana"]["read"], by_name["oslo"]["filters"]) == (["gold.*"], {"city": "Oslo"})

    password = reader.token.encode()
    scram = json.loads((folder / f"{hashlib.sha256(password).hexdigest()}.json").read_text())["scram"]
    salted = hashlib.pbkdf2_hmac("sha256", password, base64.b64decode(scram["salt"]), scram["iterations"])
    client_key = hmac.digest(salted, b"Client Key", "sha256")
    assert base64.b64decode(scram["stored_key"]) == hashlib.sha256(client_key).digest()
    assert base64.b64decode(scram["server_key"]) == hmac.digest(salted, b"Server Key", "sha256")


@pytest.mark.usefixtures("reader")
@pytest.mark.long
def test_bad_commands(owner):
    for command, reason in {
        "token add ana --read gold.*": "already a token",
        "token add ../x --read gold.*": "cannot be a token's name",
        "token add x": 'needs "--read"',
        "token add x --read gold": "takes SCHEMA.NAME",
        "token add x --read gold.* --expires 0s": "--expires",
        "token revoke x": "no token",
        "token drop x": '"list"',
        "share shops --filter city=": "needs a value",
        "share shops --filter town=Oslo": "Its filters are city, who",
        "share shops --url example": "takes an address",
    }.items():
        assert reason in owner.project.tarn(*command.split(), status=2).stderr, command
