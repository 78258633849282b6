"""The tables of a stand-in for BigQuery. Its SQL runs on tarn's own GoogleSQL, at one prompt, where
each table is a temporary one. Views, datasets and what describes a table are kept here."""

import itertools
import json
import os
import pty
import re
import tty

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\n]*|/\*.*?\*/|.""", re.S)
NAME = re.compile(r"`([\w-]+\.\w+\.\w+)`")
IS_JOB = re.compile(r"(create|insert|merge|delete|update|select|alter|drop|commit|begin transaction)\b", re.I)
CREATE = re.compile(
    r"create (?:or replace )?(table|view|materialized view) `(.*?)`(.*?)(?<=[ )])as\b(.*)", re.I
)
LAYOUT = re.compile(r"(?:partition by (.*?))? *(?:cluster by (.*?))? *(?:options\((.*)\))?", re.I)
DROP = re.compile(r"drop (table|view|materialized view) if exists `(.*?\..*?)`", re.I)
WRITE = re.compile(r"(?:insert into|merge|delete from|update|alter table) `(.*?)`", re.I)
PROCEDURE = re.compile(
    r"\s*CREATE OR REPLACE PROCEDURE .*?\nBEGIN\n(.*?)\nEND;.*DROP PROCEDURE IF EXISTS `.*?`\s*;(.*)", re.S
)
COLUMNS = re.compile(r"`([\w-]+\.\w+)\.INFORMATION_SCHEMA\.COLUMNS` WHERE table_name = '(\w+)'")
TYPES = {"INT64": "INTEGER", "FLOAT64": "FLOAT", "BOOL": "BOOLEAN"}


def statements(script):
    """The line on which each starts, and its text on one line."""
    text, start, line = "", 0, 1
    for token in [*TOKEN.findall(script), ";"]:
        if token == ";":
            if text:
                yield start, text.strip()
            text = ""
        elif token.isspace() or token.startswith(("--", "/*")):
            text += " " if text and not text.endswith(" ") else ""
        else:
            start = start if text else line
            text += token
        line += token.count("\n")


def parse_type(words):
    """From the words of a type's name, last first."""
    word = words.pop()
    if word not in ("ARRAY", "STRUCT"):
        return {"type": TYPES.get(word, word)}
    fields = []
    while words.pop() != ">":
        fields.append(({"name": words.pop()} if word == "STRUCT" else {}) | parse_type(words))
    return fields[0] | {"mode": "REPEATED"} if word == "ARRAY" else {"type": "RECORD", "fields": fields}


def fields_of(type_name):
    return parse_type(re.findall(r"\w+|[<,>]", type_name)[::-1])["fields"]


def type_query(query):
    return f"SELECT TYPEOF((SELECT AS STRUCT * FROM ({query}) LIMIT 0)) AS _type"


class Warehouse:
    def __init__(self, folder):
        self.terminal, other_end = pty.openpty()
        tty.setraw(other_end)
        self.process = folder.start("query", "--dialect", "googlesql", "--json", stdin=other_end, stderr=-2)
        os.close(other_end)
        self.read()
        self.clock = itertools.count(1_700_000_000_000)
        self.tables, self.datasets = {}, set()

    def close(self):
        self.process.kill()
        self.process.communicate()
        os.close(self.terminal)

    def read(self):
        output = b""
        while not output.endswith(b"tarn> "):
            piece = os.read(self.process.stdout.fileno(), 65536)
            assert piece, output
            output += piece
        return output.decode().splitlines()

    def ask(self, sql):
        """The rows of every query, and the error if there was one."""
        os.write(self.terminal, f"{sql};\n".encode())
        lines = self.read()
        error = next((line.removeprefix("error: ") for line in lines if line.startswith("error: ")), None)
        return [json.loads(line) for line in lines if line.startswith("{")], error

    def localize(self, sql, tables):
        def replace(match):
            view = tables.get(match[1], {}).get("view")
            if view:
                return f"({self.localize(view['query'], tables)})"
            return re.sub(r"\W", "__", match[1])

        return NAME.sub(replace, sql)

    def records(self, name):
        rows, error = self.ask(self.localize(f"SELECT * FROM `{name}`", self.tables))
        assert not error, error
        return rows

    def rows(self, name):
        return sorted((tuple(row.values()) for row in self.records(name)), key=repr)

    def describe(self, name):
        """As tables.get does. Descriptions last as long as the columns do."""
        table = self.tables[name]
        if "cells" in table:  # a test has written it just as the API would
            return table
        query = f"SELECT * FROM `{name}`"
        rows, error = self.ask(
            self.localize(f"{type_query(query)}; SELECT COUNT(*) AS n FROM ({query})", self.tables)
        )
        if not error:
            known = {field["name"]: field for field in table.get("schema", {}).get("fields", [])}
            table["schema"] = {"fields": [known.get(f["name"], f) for f in fields_of(rows[0]["_type"])]}
            table["numRows"] = str(rows[1]["n"])
        return table

    def touch(self, name):
        self.tables[name]["lastModifiedTime"] = str(next(self.clock))
        self.tables[name].setdefault("creationTime", self.tables[name]["lastModifiedTime"])

    def translate(self, text, tables):
        """The statement for the prompt. `tables` is changed to what it leaves."""
        for name, table in tables.items():
            if table.get("requirePartitionFilter"):
                column = table["timePartitioning"]["field"]
                if re.search(rf"(?i)\bfrom `{name}`(?! where [^)]*\b{column}\b)", text):
                    return f"RAISE USING MESSAGE = 'Cannot query over table {name} without a filter'"
        if match := re.fullmatch(r"create schema if not exists `(.*)`", text, re.I):
            self.datasets.add(match[1])
            return "ASSERT TRUE"
        if match := CREATE.fullmatch(text):
            kind, name, query = match[1].upper().replace(" ", "_"), match[2], match[4].strip()
            if (
                name.rpartition(".")[0] not in self.datasets
                or tables.get(name, {"type": kind})["type"] != kind
            ):
                return f"RAISE USING MESSAGE = 'cannot create {name}'"
            layout = [re.sub(r"\s", "", part or "") for part in LAYOUT.fullmatch(match[3].strip()).groups()]
            reference = dict(zip(["projectId", "datasetId", "tableId"], name.split("."), strict=True))
            local = self.localize(query, tables)
            tables[name] = {"tableReference": reference, "type": kind, "layout": layout}
            if "require_partition_filter=true" in layout[2]:
                column = re.findall(r"\w+", layout[0])[-1]
                tables[name] |= {"requirePartitionFilter": True, "timePartitioning": {"field": column}}
            if kind == "TABLE":
                return self.localize(f"CREATE OR REPLACE TEMP TABLE `{name}` AS ", tables) + local
            tables[name]["view"] = {"query": query}
            return f"SELECT 1 FROM ({local}) LIMIT 0"
        if match := DROP.fullmatch(text):
            tables.pop(match[2], None)
            return self.localize(f"DROP TABLE IF EXISTS `{match[2]}`", tables)
        text = re.sub(
            r"(?i)^create (or replace )?(temp )?(function|table) ", r"CREATE OR REPLACE TEMP \3 ", text
        )
        if text.lower().startswith("select"):
            text = f"{type_query(text)}; {text}"
        return self.localize(text, tables)

    def columns_query(self, match):
        spellings = {word: name for name, word in TYPES.items()}
        fields = self.describe(f"{match[1]}.{match[2]}")["schema"]["fields"]
        pairs = [(field["name"], spellings.get(field["type"], field["type"])) for field in fields]
        return f"UNNEST(ARRAY<STRUCT<column_name STRING, data_type STRING>>{pairs})"

    def call(self, body):
        """Dataform's procedure for onSchemaChange, whose first and last statements make and drop a table."""
        create, *others, drop = (text for _, text in statements(body))
        assert not self.run(create)[1]
        others.sort(key=lambda text: not text.startswith("DECLARE"))
        script = COLUMNS.sub(self.columns_query, "; ".join(others))
        _, error = self.ask(self.localize(f"BEGIN {script}; END", self.tables))
        assert self.run(drop)[1] is None
        return error

    def run(self, script, stop_at=None):
        """The statements that succeeded, and the error. It fails at the first that matches `stop_at`."""
        if match := PROCEDURE.fullmatch(script):
            error = self.call(match[1])
            return ([], error) if error else self.run(match[2], stop_at)
        tables, parts, planned = dict(self.tables), [], []
        for line, text in statements(script):
            if stop_at and re.search(stop_at, text):
                parts.append("RAISE USING MESSAGE = 'stopped on cue'")
            parts.append(self.translate(text, tables))
            if IS_JOB.match(text):
                parts.append(f"SELECT {len(planned)} AS _done")
                planned.append({"line": line, "text": text, "tables": dict(tables)})
        output, error = self.ask(f"BEGIN {'; '.join(parts)}; END")
        self.ask("ROLLBACK")
        done, rows = [], []
        for row in output:
            if "_done" in row:
                fields = fields_of(rows.pop(0)["_type"]) if rows else []
                done.append(planned[row["_done"]] | {"rows": rows, "fields": fields})
            rows = [] if "_done" in row else [*rows, row]
        self.record(done)
        return done, error

    def record(self, done):
        written, transaction = [], None
        for statement in done:
            text = statement["text"].upper()
            self.tables = statement.pop("tables")
            transaction = str(next(self.clock)) if text.startswith("BEGIN") else transaction
            statement["transaction"] = transaction
            if match := WRITE.match(statement["text"]):
                written.append(match[1])
            transaction = None if text.startswith("COMMIT") else transaction
            for name, table in self.tables.items():
                if "lastModifiedTime" not in table or (name in written and not transaction):
                    self.touch(name)
            written = written if transaction else []
