"""parse_python, against Python's own repr."""

import json
import random

import pytest


def parse(folder, texts, expression="parse_python(text)"):
    folder.write("t.parquet", {"text": texts})
    rows = folder.query(f"SELECT CAST({expression} AS VARCHAR) FROM 't.parquet'")
    return [None if text is None else json.loads(text) for (text,) in rows]


def any_value(chance, depth=0):
    def text():
        return "".join(chance.choices("a'\"\\\n\t\0\x7fé\u2028😀 {:,", k=chance.randrange(6)))

    def items():
        return [any_value(chance, depth + 1) for _ in range(chance.randrange(4))]

    scalars = [
        text,
        lambda: chance.choice([True, False, None]),
        lambda: chance.randint(-(10**25), 10**25),
        lambda: chance.random() * 10 ** chance.randint(-30, 30),
    ]
    nested = [items, lambda: tuple(items()), lambda: {text(): item for item in items()}]
    return chance.choice(scalars + nested * (depth < 3))()


def test_any_repr_reads_back(project):
    chance = random.Random(3)
    values = [any_value(chance) for _ in range(1500)]
    texts = [chance.choice([repr, ascii])(value) for value in values]
    assert parse(project, texts) == json.loads(json.dumps(values))


def test_other_spellings(project):
    cases = {
        "u'free'": "free",
        "'None'": "None",
        " {u'lot': False , 1: 2L,} ": {"lot": False, "1": 2},
        "(1)": 1,
        "{1, 2}": [1, 2],
        "{}": {},
        "set()": [],
        r"u'\ud83d\ude00'": "😀",
        r"r'\n\''": "\\n\\'",
        r"'\101\q'": "A\\q",
        "'''it's''' 'a'": "it'sa",
        "[.5, 1., +2]": [0.5, 1.0, 2],
        None: None,
    }
    assert parse(project, list(cases)) == list(cases.values())


def test_what_is_no_literal_is_refused(project):
    texts = [
        "",
        "free",
        "Truex",
        "'a",
        "[1 2]",
        "[,]",
        "{1: 2, 3}",
        "[1: 2]",
        "{[1]: 2}",
        "007",
        "1e",
        ".",
        "nan",
        r"'\ud800'",
        r"'\x4'",
        "1\0",
        "'\\",
    ]
    assert parse(project, texts, "try(parse_python(text))") == [None] * len(texts)


@pytest.mark.parametrize(
    "text, cause", [("'free'", '"free" is not a Python literal'), ("repeat('[', 99999)", "nested")]
)
def test_a_refusal_names_the_cause(project, text, cause):
    assert cause in project.tarn("query", f"SELECT parse_python({text})", status=1).stderr
