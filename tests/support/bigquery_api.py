"""Holds a request against the messages and routes that Google publishes for BigQuery's API."""

import functools
import json
import re
import subprocess

from support import dataform

DUMP = """
const fs = require("fs"), protobuf = require("protobufjs"), root = new protobuf.Root();
const folder = "node_modules/google-proto-files/google/cloud/bigquery/v2/";
for (const file of fs.readdirSync(folder)) protobuf.parse(fs.readFileSync(folder + file, "utf8"), root);
fs.writeFileSync(process.argv[1], JSON.stringify(root.lookup("google.cloud.bigquery.v2").toJSON().nested));
"""
SCALARS = {
    "string": lambda value: isinstance(value, str),
    "bool": lambda value: isinstance(value, bool),
    "int32": lambda value: isinstance(value, int),
    "uint32": lambda value: re.fullmatch(r"\d+", str(value)),
    "int64": lambda value: re.fullmatch(r"-?\d+", str(value)),
}


@functools.cache
def published(scratch):
    dataform.install()
    subprocess.run(["node", "-e", DUMP, scratch / "api.json"], cwd=dataform.ORACLE, check=True)
    return json.loads((scratch / "api.json").read_text())


def check_value(scopes, kind, value, place):
    scalar = kind.removeprefix("google.protobuf.").removesuffix("Value").lower()
    if scalar in SCALARS:
        assert SCALARS[scalar](value), f"{place} is not of type {kind}"
        return
    message = next(scope[kind] for scope in scopes if kind in scope)
    if "values" in message:
        assert value in message["values"], f"{place} is no {kind}"
        return
    inner = [message.get("nested", {}), *scopes]
    for name, member in value.items():
        field = message["fields"].get(name)
        assert field, f"{kind} has no field {name}"
        assert isinstance(member, list) == (field.get("rule") == "repeated"), f"{place}.{name}"
        items = member.values() if "keyType" in field else member if isinstance(member, list) else [member]
        for item in items:
            check_value(inner, field["type"], item, f"{place}.{name}")


def as_message(query):
    """A URL's parameters, in which a dot leads into a member."""
    message = {}
    for name, text in query.items():
        outer, dot, inner = name.partition(".")
        value = {"true": True, "false": False}.get(text, text)
        message[outer] = {inner: value} if dot else value
    return message


def check_request(api, method, path, query, body):
    # tabledata.list is only in the discovery document, which no package has.
    if re.fullmatch(r"/bigquery/v2/projects/[^/]+/datasets/[^/]+/tables/[^/]+/data", path):
        assert method == "GET"
        assert set(query) <= {"maxResults", "pageToken", "formatOptions.useInt64Timestamp"}
        return
    for service in api.values():
        for call in service.get("methods", {}).values():
            rule = next(o["(google.api.http)"] for o in call["parsedOptions"] if "(google.api.http)" in o)
            if not re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", rule.get(method.lower(), "")), path):
                continue
            assert "body" in rule or not body, f"{path} takes no body"
            check_value(
                [api], call["requestType"], as_message(query) | ({rule["body"]: body} if body else {}), path
            )
            return
    raise AssertionError(f"there is no route {method} {path}")
