"""Questions about a table, edits of dashboards, and `tarn explore`. Python works out what is expected."""

import json
import socket
import statistics
from collections import Counter
from datetime import datetime
from urllib.parse import urlsplit

import pytest

from support import Project
from support.page import MARKUP, many_orders, orders_csv
from support.server import Server, wait_until

ORDERS = many_orders()
COUNT, SUM = {"aggregate": "count"}, {"aggregate": "sum", "column": "amount"}
FEBRUARY = {"column": "placed", "from": "2024-02-01", "until": "2024-03-01"}
ODD = 'a "b"; \\0 $x'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("explore") / "shop")
    project.write("tarn.yaml", "")
    project.write("sources/orders.yaml", "from: data/*.csv")
    project.write("data/orders.csv", orders_csv())
    name = ODD.replace('"', '""')
    project.write(
        "definitions/odd.js",
        f'publish("odd", {{type: "view", schema: "silver"}}).query({json.dumps(f"""SELECT 4 AS part, 5 AS k0, 6 AS a0, 7 AS rows, 8 AS "{name}" """)})',
    )
    nested = "({'a': {'b.c': 1}}, ['x', 'y', 'x']), ({'a': {'b.c': 2}}, ['x']), (NULL, []), (NULL, NULL)"
    project.model("nested", f"FROM (VALUES {nested}) t(nested, tags)", type="view")
    project.model("endless", "FROM range(10000000000000)", type="view")
    project.run()
    with Server(project, "--paused", env={"TARN_QUERY_TIMEOUT": "1h"}) as running:
        yield running


def ask(server, *questions, table="bronze.orders"):
    return [
        each["rows"]
        for each in server.post(f"/api/explore/{table}", {"questions": questions}, 200)["results"]
    ]


def between(first, until):
    ends = datetime.fromisoformat(first), datetime.fromisoformat(until)
    return [row for row in ORDERS if row["placed"] and ends[0] <= row["placed"] < ends[1]]


def test_filters_treat_nulls_and_markup_as_values(server):
    cases = [(values, exclude) for values in (["Oslo"], [None], [MARKUP, None]) for exclude in (False, True)]
    filters = [{"column": "city", "values": values, "exclude": exclude} for values, exclude in cases]
    answers = ask(server, *({"filters": [each], "measures": [COUNT]} for each in filters))
    assert answers == [
        [[str(sum((row["city"] in values) != exclude for row in ORDERS))]] for values, exclude in cases
    ]


def test_aggregates_lists_and_splits(server):
    rows = between("2024-02-01", "2024-03-01")
    amounts = [row["amount"] for row in rows]
    expected = {"sum": sum, "avg": statistics.mean, "median": statistics.median, "min": min, "max": max}
    expected["distinct"] = lambda values: len(set(values))
    scope = {"period": FEBRUARY, "measures": [COUNT]}
    [totals], ranked, split, found = ask(
        server,
        scope | {"measures": [{"aggregate": name, "column": "amount"} for name in expected]},
        scope | {"by": [{"column": "city"}], "limit": 3},
        scope | {"by": [{"column": "placed", "grain": "month"}, {"column": "city", "top": 2}]},
        scope | {"by": [{"column": "city"}], "filters": [{"column": "city", "contains": "SLO"}]},
    )
    assert [float(cell) for cell in totals] == pytest.approx([each(amounts) for each in expected.values()])
    cities = [[city, str(count)] for city, count in Counter(row["city"] for row in rows).most_common()]
    assert (ranked, found) == (cities[:3], cities[:1])
    assert split == sorted(["2024-02-01 00:00:00", *city] for city in cities[:2])


def test_the_period_before_lies_on_this_one(server):
    def total(first, until):
        return str(sum(row["amount"] for row in between(first, until)))

    def series(period, grain):
        return {"period": period, "by": [{"column": "placed", "grain": grain}], "measures": [SUM]}

    week = FEBRUARY | {"from": "2024-02-23", "before": "2024-02-16"}
    rolling = {"column": "placed", "compare": True}
    days, last_days, months, last_month = ask(
        server,
        series(week, "day"),
        series(rolling | {"last": 7, "unit": "day"}, "day"),
        series(FEBRUARY | {"before": "2024-01-01"}, "month"),
        series(rolling | {"last": 1, "unit": "month"}, "month"),
    )
    assert days == last_days and len(days) == 7
    assert days[0] == [
        "2024-02-23 00:00:00",
        total("2024-02-23", "2024-02-24"),
        total("2024-02-16", "2024-02-17"),
    ]
    assert months == last_month
    assert months == [
        ["2024-02-01 00:00:00", total("2024-02-01", "2024-03-01"), total("2024-01-01", "2024-02-01")]
    ]


@pytest.mark.long
@pytest.mark.parametrize("city", ["Oslo", "nowhere"])
@pytest.mark.parametrize("period", [{"column": "placed"}, FEBRUARY | {"before": "2024-01-01"}])
def test_questions_that_share_a_pass_equal_their_own_sql(server, period, city):
    filters = [{"column": "city", "values": [city], "exclude": city == "Oslo"}]
    measures = [{"aggregate": name, "column": "zip_code"} for name in ("distinct", "median")] + [COUNT]
    keys = [[{"column": name}] for name in ("city", "CITY", "zip_code", "placed")]
    keys += [[], [{"column": "placed", "grain": "week"}], []]
    questions = [
        {"period": period, "filters": filters, "by": by, "measures": measures, "limit": 40} for by in keys
    ]
    body = {"questions": questions}
    alone = [
        server.post("/api/sql", {"sql": query["sql"]}, 200)
        for query in server.post("/api/explore/bronze.orders/sql", body, 200)["queries"]
    ]
    shared = server.post("/api/explore/bronze.orders", body, 200)["results"]
    assert [each["rows"] for each in shared] == [each["rows"] for each in alone]


def test_any_name_is_a_column(server):
    question = {"by": [{"column": "rows"}, {"column": ODD, "top": 1}], "measures": [COUNT]}
    [result] = server.post("/api/explore/silver.odd", {"questions": [question]}, 200)["results"]
    assert [column["name"] for column in result["columns"]] == ["rows", ODD, "rows_"]
    assert result["rows"] == [["7", "8", "1"]]
    shared = ({"by": [{"column": name}], "measures": [COUNT]} for name in (ODD, "part", "k0", "a0"))
    assert ask(server, *shared, table="silver.odd") == [[[value, "1"]] for value in "8456"]


def test_fields_and_items_are_columns(server):
    field, tags = {"column": "nested", "fields": ["a", "b.c"]}, {"column": "tags", "items": True}
    assert ask(
        server,
        {"by": [tags], "measures": [COUNT, field | {"aggregate": "sum"}]},
        {"by": [field | {"top": 1}, tags | {"top": 1}], "measures": [field | {"aggregate": "max"}]},
        {"filters": [tags | {"values": ["y"]}], "measures": [COUNT]},
        {"filters": [tags | {"values": ["y"], "exclude": True}], "measures": [COUNT]},
        table="silver.nested",
    ) == [[["x", "2", "3"], ["y", "1", "1"]], [["2", "x", "2"]], [["1"]], [["3"]]]


def test_bad_questions_are_named(server):
    for question, reason in [
        (1, "must be an object"),
        ({"by": [{"column": "placed", "grain": "day) --"}]}, "is not one of"),
        ({"measures": [{"aggregate": "error", "column": "city"}]}, "no aggregate"),
        ({"filters": [{"column": "city", "values": [1]}]}, "text or null"),
        ({"filters": [{"column": "city"}]}, "needs"),
        ({"period": {"column": "placed", "last": 1, "unit": "eon"}}, "day or month"),
        ({"limit": 0}, "from 1 to"),
        ({"by": [{"column": "town"}]}, "town"),
    ]:
        reply = server.post("/api/explore/bronze.orders", {"questions": [question]}, 400)
        assert reason in reply["error"]["message"]
    server.post("/api/explore/bronze.orders", {"questions": [{}] * 65}, 400)


def test_answers_are_kept_until_the_rows_or_the_checks_change(project):
    project.write("tarn.yaml", "")
    project.write("sources/paid.yaml", "from: paid/*.csv")
    project.write("paid/1.csv", "amount\n1\n")
    project.model("seen", 'FROM ${ref("paid")}', type="view")
    project.run()

    def total(status=200):
        reply = server.post("/api/explore/silver.seen", {"questions": [{"measures": [SUM]}]}, status)
        return reply.get("error") or (reply["results"][0]["rows"], reply["cached"])

    with Server(project, "--paused") as server:
        assert [total(), total()] == [([["1"]], 0), ([["1"]], 1)]
        project.write("paid/2.csv", "amount\n2\n")
        project.run()
        assert total() == ([["3"]], 0)
        checks = [{"name": "small", "expect": "amount < 2"}]
        project.model("seen", 'FROM ${ref("paid")}', type="view", tarn={"checks": checks})
        project.run(status=1)
        assert "small" in str(total(400))


def test_a_question_that_is_dropped_stops(server):
    body = json.dumps({"questions": [{"measures": [{"aggregate": "sum", "column": "range"}]}]})
    address = urlsplit(server.url)
    head = f"Host: {address.netloc}\r\nAuthorization: Bearer {server.token}\r\nContent-Length: {len(body)}"

    def jobs():
        return list(server.project.folder.glob(".tarn/scratch/**/job.json"))

    with socket.create_connection((address.hostname, address.port)) as client:
        client.sendall(f"POST /api/explore/silver.endless HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        wait_until(jobs)
    wait_until(lambda: not jobs())


WRITTEN = """\
# Ours.
title: Hand-made  # by hand
tiles:
# The first.
- title: One
  width: 4  # narrow
  sql: |
    SELECT 1 AS width

    -- width: 3

- {title: Two, sql: SELECT 2}
staleAfter: 2d
"""


def edit(server, name, change, status=200):
    """The file, after a change to its present edition."""
    if "tile" in change:
        change = {"edition": server.get(f"/api/dashboards/{name}")["edition"]} | change
    server.post(f"/api/dashboards/{name}/edit", change, status)
    return (server.project.folder / f"dashboards/{name}.yaml").read_bytes().decode()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_edits_keep_the_rest_of_the_file(server, ending):
    def expect(change, text):
        assert edit(server, "mine", change) == text.replace("\n", ending)

    server.project.write("dashboards/mine.yaml", WRITTEN.replace("\n", ending).encode())
    third = "- title: Three\n  sql: |\n    SELECT 3\n    FROM bronze.orders\n"
    added = WRITTEN.replace("staleAfter", third + "staleAfter")
    expect({"add": [{"title": "Three", "sql": "SELECT 3\nFROM bronze.orders\n"}]}, added)
    expect({"tile": 2, "to": 0}, WRITTEN.replace("# The first", third + "# The first"))
    expect({"tile": 0, "remove": True}, WRITTEN)
    wider = WRITTEN.replace("width: 4", "width: 12")
    expect({"tile": 0, "width": 12}, wider)
    expect({"tile": 1, "height": 200}, wider.replace("{title", "{height: 200, title"))


def test_any_text_is_saved_as_text(server):
    texts = [MARKUP, "null", "12", "a: b # c", " x\n\ty\n", "Zoë\u2028\x85\x7f", "a\n \nb\n", "a\u2028b\n"]
    tiles = [{"title": text, "sql": "SELECT 1"} for text in texts]
    assert edit(server, "texts", {"title": "a: b", "add": tiles}).startswith('title: "a: b"\n')
    assert [tile["title"] for tile in server.get("/api/dashboards/texts")["tiles"]] == texts


def test_a_refused_edit_changes_nothing(server):
    aliased = "tiles:\n  - sql: &one SELECT 1\n  - sql: *one\n"
    server.project.write("dashboards/kept.yaml", aliased)
    for change, status in [
        ({"tile": 0, "remove": True}, 400),
        ({"tile": 2, "to": 0}, 400),
        ({"tile": 0, "width": 13}, 400),
        ({"tile": 1, "remove": True, "edition": "1"}, 409),
        ({"add": [{"sql": "SELECT 1", "colour": "red"}]}, 400),
        ({"add": [{"sql": "SELECT '${env:HOME}'"}]}, 400),
    ]:
        assert edit(server, "kept", change, status) == aliased, change
    reply = server.request("POST", "/api/dashboards/..%2Ftarn/edit", {"add": [{"sql": "SELECT 1"}]})
    assert reply.status in (400, 404) and not (server.project.folder / "tarn.yaml").read_text()


def test_a_file_with_only_a_header_can_be_explored(folder):
    folder.write("a.csv", "n\n")
    with Server(folder, "a.csv", command="explore") as server:
        assert "#token=" in server.page


def test_the_command_leaves_only_what_was_saved(folder):
    folder.write("a.csv", "n\n1\n")
    kept = folder.folder / "tarn-explore"
    with Server(folder, "a.csv", command="explore") as server:
        assert "?open=explore/bronze.a#token=" in server.page
        assert "another" in folder.tarn("explore", "a.csv", status=2).stderr
    assert "no data file" in folder.tarn("explore", "b.csv", status=2).stderr
    assert not kept.exists()
    # The second time, the folder holds the project's own tables too.
    for _ in range(2):
        with Server(folder, ".", command="explore") as server:
            [table] = server.get("/api/tables")["tables"]
            assert ask(server, {"measures": [COUNT]}, table=table["name"]) == [[["1"]]]
            server.post("/api/dashboards/mine/edit", {"add": [{"sql": f"FROM {table['name']}"}]}, 200)
    assert (kept / "dashboards/mine.yaml").read_text().count("- sql:") == 2
