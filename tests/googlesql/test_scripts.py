"""GoogleSQL's procedural language, and `tarn query --dialect googlesql`."""

import contextlib
import os
import pty

import pytest

from support.googlesql import check_scripts

VARIABLES = [
    ("DECLARE x, y INT64 DEFAULT 2; DECLARE z STRING; SET X = x * 3; SELECT x, y, z", [(6, 2, None)]),
    (
        "DECLARE d DATE DEFAULT '2024-02-28'; DECLARE f FLOAT64 DEFAULT 1; SELECT d + 1, f / 4",
        [("2024-02-29", 0.25)],
    ),
    ("DECLARE x DEFAULT 1; SELECT x FROM (SELECT 5 AS x)", [(5,)]),
    ("DECLARE a, b DEFAULT 1; SET (a, b) = (b + 1, a + 2); SELECT a, b", [(2, 3)]),
    ("DECLARE a INT64; DECLARE b STRING; SET (a, b) = (SELECT AS STRUCT 1, 'x'); SELECT a, b", [(1, "x")]),
    ("DECLARE a, b DEFAULT 1; SET (a, b) = (SELECT AS STRUCT 1, 2 LIMIT 0); SELECT a, b", [(None, None)]),
    ("DECLARE a ARRAY<INT64>; SELECT a IS NULL; SET a = [1, NULL]; SELECT ARRAY_LENGTH(a)", [(True,), (2,)]),
    (
        "DECLARE n NUMERIC(5, 2) DEFAULT 1.005; SELECT CAST(n AS STRING); SET n = 1000",
        [("1.01",), "does not fit"],
    ),
    (
        "DECLARE s STRING(2) DEFAULT 'ab'; DECLARE t DEFAULT s; SET t = 'abc'; SELECT t; SET s = t",
        [("abc",), "does not fit"],
    ),
    ("DECLARE x INT64; SET x = 'a'", ["STRING"]),
    ("SET x = 1", ['variable "x" has not been declared']),
    ("DECLARE x INT64; BEGIN DECLARE X INT64; END", ["declared already"]),
    (
        "BEGIN DECLARE x INT64; END; BEGIN DECLARE x DEFAULT 'a'; SELECT x; END; SELECT x",
        [("a",), '"x"'],
    ),
    ("SELECT 1; DECLARE x INT64", ["at the start"]),
    (
        """SET @@time_zone = 'Asia/Kolkata'; SELECT @@time_zone, DATE(TIMESTAMP '2024-01-01 20:00:00+00');
           SET @@time_zone = NULL; SELECT @@time_zone; SET @@time_zone = 'Nowhere'""",
        [("Asia/Kolkata", "2024-01-02"), ("UTC",), "Nowhere"],
    ),
]

VALUES = [
    "-9223372036854775808",
    "0.1 + 0.2",
    "5e-324",
    "CAST('-inf' AS FLOAT64)",
    "NUMERIC '-99999999999999999999999999999.999999999'",
    r"'it\'s \x00 é\\'",
    r"b'\x00\xff'",
    "DATE '0001-01-01'",
    "TIME '23:59:59.000010'",
    "DATETIME '9999-12-31 23:59:59.999999'",
    "TIMESTAMP '1969-12-31 23:59:59.5+00'",
    "INTERVAL '-1-2 3 -400:05:06.07' YEAR TO SECOND",
    "INTERVAL 0 DAY",
    """JSON '{"a": [1.5, null]}'""",
    "[STRUCT(1 AS a, [TIME '01:02:03'] AS a, 'x'), NULL]",
    "STRUCT(CAST(NULL AS STRUCT<x INT64>) AS s, ARRAY<BOOL>[] AS e)",
]
VARIABLES += [
    (f"DECLARE v DEFAULT {value}; SELECT FORMAT('%T', v) = FORMAT('%T', {value})", [(True,)])
    for value in VALUES
]

CONTROL = [
    (
        "IF NULL THEN SELECT 1; ELSEIF 2 > 1 THEN SELECT 2; ELSEIF 1 / 0 > 1 THEN ELSE SELECT 3; END IF",
        [(2,)],
    ),
    ("IF 1 THEN END IF", ["BOOL"]),
    ("CASE 1 + 1 WHEN 1 THEN SELECT 'a'; WHEN 2.0 THEN SELECT 'b'; ELSE SELECT 'c'; END CASE", [("b",)]),
    (
        "CASE NULL WHEN NULL THEN SELECT 'a'; ELSE SELECT 'c'; END CASE; CASE 1 WHEN 2 THEN SELECT 1; END CASE",
        [("c",)],
    ),
    ("CASE WHEN false THEN SELECT 1; WHEN true THEN SELECT 2; END CASE", [(2,)]),
    (
        """DECLARE i DEFAULT 0;
           LOOP SET i = i + 1; IF i = 2 THEN ITERATE; END IF; IF i > 3 THEN LEAVE; END IF; SELECT i; END LOOP""",
        [(1,), (3,)],
    ),
    ("DECLARE i DEFAULT 0; WHILE i < 2 DO SET i = i + 1; END WHILE; SELECT i", [(2,)]),
    ("DECLARE i DEFAULT 5; REPEAT SET i = i + 1; CONTINUE; UNTIL i > 0 END REPEAT; SELECT i", [(6,)]),
    (
        """rows_: FOR r IN (SELECT n, [n] AS a FROM UNNEST([3, 1, 2]) n ORDER BY n) DO
             LOOP IF r.n = 1 THEN CONTINUE rows_; END IF; SELECT r.a; BREAK ROWS_; END LOOP;
           END FOR rows_""",
        [([2],)],
    ),
    ("b: BEGIN LOOP BEGIN BREAK; END; END LOOP; SELECT 1; BREAK b; SELECT 2; END b; SELECT 3", [(1,), (3,)]),
    ("SELECT 1;; LOOP RETURN; END LOOP; SELECT 2 -- the end", [(1,)]),
    ("BREAK", ["needs a loop"]),
    ("b: BEGIN CONTINUE b; END", ["needs a loop"]),
    ("a: LOOP BREAK b; END LOOP", ['label "b"']),
    ("a: LOOP BREAK; END LOOP b", ['label "a"']),
    ("IF true THEN SELECT 1 END IF", ["syntax error"]),
]

ERRORS = [
    ("ASSERT 1 < 2; ASSERT NULL AS 'It is null'", ["It is null"]),
    (
        "BEGIN\n  SELECT 1 / 0;\nEXCEPTION WHEN ERROR THEN\n"
        "SELECT @@error.statement_text, @@error.stack_trace[0].line, @@error.stack_trace[0].column; END",
        [("SELECT 1 / 0", 2, 3)],
    ),
    (
        """BEGIN
             BEGIN RAISE USING MESSAGE = 'This is not supported';
             EXCEPTION WHEN ERROR THEN
               BEGIN RAISE USING MESSAGE = 'inner'; EXCEPTION WHEN ERROR THEN SELECT @@error.message; END;
               RAISE;
             END;
           EXCEPTION WHEN ERROR THEN SELECT @@error.message; END""",
        [("inner",), ("This is not supported",)],
    ),
    (
        "BEGIN RAISE USING MESSAGE = REPEAT('é', 3000); EXCEPTION WHEN ERROR THEN SELECT LENGTH(@@error.message); END",
        [(3000,)],
    ),
    (
        "BEGIN DECLARE x DEFAULT 1; SELECT * FROM d.missing; EXCEPTION WHEN ERROR THEN SELECT x; END",
        ['"x"'],
    ),
    ("RAISE", ["needs USING MESSAGE"]),
]

ROUTINES = [
    ("CREATE TEMP FUNCTION twice(x ANY TYPE) AS (x + x); SELECT twice(2), TWICE(0.25)", [(4, 0.5)]),
    ("CREATE TEMP FUNCTION twice(x INT64) AS (x)", ["exists already"]),
    ("CREATE TEMP FUNCTION IF NOT EXISTS twice() AS (0); SELECT twice(1); DROP FUNCTION twice; DROP FUNCTION twice", [(2,), "does not exist"]),
    ("CREATE FUNCTION f() AS (1)", ["needs a dataset"]),
    (
        '''CREATE TEMP FUNCTION js(s STRING, n FLOAT64) RETURNS ARRAY<STRING> LANGUAGE js AS r"""
             return Array(n).fill(s + ';');""";
           SELECT js('a', 2)''',
        [(["a;", "a;"],)],
    ),
    (
        """CREATE TABLE FUNCTION d.above(t TABLE<n INT64>, low INT64) AS SELECT n FROM t WHERE n > low;
           WITH s AS (SELECT n FROM UNNEST([1, 5]) n) SELECT * FROM d.above(TABLE s, 2)""",
        [(5,)],
    ),
    (
        """DECLARE total DEFAULT 1; DECLARE said DEFAULT 'before';
           CREATE PROCEDURE d.add(n INT64, INOUT total INT64, OUT said STRING) BEGIN
             SET said = IFNULL(said, 'was null');
             IF n = 0 THEN RETURN; END IF;
             SET total = total + n;
             CALL d.add(n - 1, total, said);
           END;
           CALL d.add(3, total, said); SELECT total, said; CALL d.add(1, 2, said)""",
        [(7, "was null"), "needs a variable"],
    ),
    ("DECLARE mine INT64; CREATE PROCEDURE d.peek() BEGIN SELECT mine; END; CALL d.peek()", ['"mine"']),
    ("CREATE PROCEDURE d.again() BEGIN CALL d.again(); END; CALL d.again()", ["more than 50 deep"]),
    (
        "DECLARE a, b INT64; EXECUTE IMMEDIATE 'SELECT ? * (? + 2), 7' INTO a, b USING 2, 3; SELECT a, b",
        [(10, 7)],
    ),
    ("DECLARE a DEFAULT 4; EXECUTE IMMEDIATE 'SELECT @a + @b' INTO a USING a, 1 AS b; SELECT a", [(5,)]),
    ("DECLARE a DEFAULT 4; EXECUTE IMMEDIATE 'SELECT 1 LIMIT 0' INTO a; SELECT a", [(None,)]),
    ("DECLARE a INT64; EXECUTE IMMEDIATE 'SELECT * FROM UNNEST([1, 2])' INTO a", ["more than one row"]),
    ("DECLARE a INT64; EXECUTE IMMEDIATE 'SELECT a'", ['"a"']),
    (
        "DECLARE q DEFAULT 'EXECUTE IMMEDIATE @q USING @q AS q'; EXECUTE IMMEDIATE q USING q AS q",
        ["more than 50 deep"],
    ),
]  # fmt: skip
CASES = VARIABLES + CONTROL + ERRORS + ROUTINES


def googlesql(folder, script, *args, **options):
    return folder.tarn("query", "--dialect", "googlesql", *args, input=script, **options)


def test_variables_control_flow_errors_and_routines(folder):
    check_scripts(folder, CASES)


def test_an_error_shows_the_line_of_the_script(folder):
    done = googlesql(
        folder, "SELECT 1 AS a;\nIF true THEN\n  SELECT 1 / 0;\nEND IF", "--format", "csv", status=1
    )
    assert done.stdout.startswith("a\n1\n")
    assert "LINE 3:   SELECT 1 / 0;" in done.stderr


def test_a_refusal_cannot_be_caught(folder):
    script = "BEGIN SELECT * FROM d.INFORMATION_SCHEMA.JOBS; EXCEPTION WHEN ERROR THEN SELECT 1; END"
    done = googlesql(folder, script, status=1)
    assert "not supported" in done.stderr
    assert not done.stdout


def test_what_concerns_only_the_service_is_passed_over(folder):
    script = "SET @@reservation = 'r'; ALTER PROJECT p SET OPTIONS (`region-us.x` = 1); SELECT 1 AS a"
    done = googlesql(folder, script, "-o", "a.csv")
    assert "SET @@reservation has no effect" in done.stderr
    assert "ALTER PROJECT has no effect" in done.stderr
    assert (folder.folder / "a.csv").read_text() == "a\n1\n"


REFUSED = [
    "EXPORT DATA OPTIONS (uri = 'x') AS SELECT 1",
    "LOAD DATA INTO d.t FROM FILES ()",
    "CREATE MODEL d.m AS SELECT 1",
    "CREATE EXTERNAL TABLE d.t",
    "CREATE ROW ACCESS POLICY p ON d.t FILTER USING (true)",
    "CREATE TEMP AGGREGATE FUNCTION f(x INT64) AS (SUM(x))",
    "CREATE TEMP FUNCTION f() RETURNS BOOL LANGUAGE js OPTIONS (library = ['gs://b/x.js']) AS 'return true'",
    "CREATE FUNCTION d.f() RETURNS BOOL REMOTE WITH CONNECTION c",
    "CREATE TEMP TABLE t (a INT64) PARTITION BY _PARTITIONDATE",
    "CREATE TEMP TABLE t (a STRING) DEFAULT COLLATE 'und:ci'",
    "CREATE TEMP TABLE t (d DATE) PARTITION BY d OPTIONS (partition_expiration_days = 7)",
    "DROP SCHEMA d CASCADE",
    "SELECT @@script.bytes_billed",
    "CALL BQ.ABORT_SESSION()",
    "BEGIN " * 300 + "END; " * 300,
    "IF true THEN " * 300 + "END IF; " * 300,
    "SELECT " + "(" * 300 + "1" + ")" * 300 + "",
    "SELECT * FROM (" * 250 + "SELECT 1" + ")" * 250,
    "CREATE PROCEDURE d.p() " + "BEGIN " * 150 + "CALL d.p(); " + "END; " * 150 + "CALL d.p()",
]


@pytest.mark.posix("Wine's console redraws a terminal, and has no Ctrl-D")
def test_the_prompt_keeps_its_state_waits_for_a_block_to_end_and_goes_on_after_refusals(folder):
    typed = ["DECLARE x DEFAULT 1;", *(f"{script};" for script in REFUSED), "BEGIN", "SET x = x + 1;", "END;"]
    keyboard, terminal = pty.openpty()
    with (
        (folder.folder / "errors").open("w+") as errors,
        folder.start("query", "--dialect", "googlesql", "--json", stdin=terminal, stderr=errors) as process,
    ):
        os.close(terminal)
        for line in [*typed, "SELECT x;"]:
            os.write(keyboard, f"{line.replace('; ', ';\n')}\n".encode())
            os.set_blocking(keyboard, False)
            with contextlib.suppress(BlockingIOError):
                os.read(keyboard, 1 << 16)  # the echo
            os.set_blocking(keyboard, True)
        os.write(keyboard, b"\x04")
        assert process.communicate(timeout=60)[0] == '{"x":2}\n'
        errors.seek(0)
        assert errors.read().count("not supported") == len(REFUSED)
    os.close(keyboard)
