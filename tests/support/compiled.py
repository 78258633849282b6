"""Views of what `tarn compile` makes of a project."""

import json
import re


def graph(project, *args, **options):
    return json.loads(project.tarn("compile", "--json", *args, **options).stdout)


def tables(project, *args, **options):
    """{SCHEMA.NAME: the table, view or incremental as compiled}."""
    found = graph(project, *args, **options)["tables"]
    return {"{schema}.{name}".format(**table["target"]): table for table in found}


def dependencies(project, *args):
    """{action: the set that it depends on}, for the actions that the arguments select."""
    dot = project.tarn("compile", "--dot", *args).stdout
    found = {name: set() for name in re.findall(r'^  "([^"]*)" \[', dot, re.MULTILINE)}
    for dependency, name in re.findall(r'"(.*)" -> "(.*)"', dot):
        found[name].add(dependency)
    return found


def error(project, *args, **options):
    return project.tarn("compile", *args, status=2, **options).stderr
