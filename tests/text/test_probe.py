"""The readers through their C interface."""

import json
import random
import subprocess

from support import BUILD, environment


def probe(*args):
    done = subprocess.run([BUILD / "text-probe", *args], capture_output=True, text=True, env=environment())
    assert done.returncode == 0, done.stderr
    return done


def test_tokenisers_and_block_sizes_agree(folder):
    rng = random.Random(1)
    fields = [
        "1",
        "-2.5",
        "007",
        "1e3",
        "",
        "word",
        '"a,b"',
        '"x\ny"',
        '"q""q"',
        '5"',
        "2024-01-02",
        "NA",
        "w" * 70,
    ]

    def noise():
        return "".join(rng.choices('",\n\ra 1', [rng.random() for _ in range(7)], k=rng.randint(1, 300)))

    def table():
        columns = [rng.sample(fields, rng.randint(1, 3)) for _ in range(3)]
        return "a,b,c\n" + "".join(",".join(map(rng.choice, columns)) + "\r\n" for _ in range(20))

    texts = [make() for make in (noise, table) for _ in range(400)]
    assert probe("agree", folder.write("texts", "\0".join(texts).encode())).stdout == "800\n"


def fixed(folder, first, batch, mode="fixed"):
    done = probe(mode, folder.write("first", first), folder.write("batch", batch))
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr.splitlines()


def test_a_fixed_csv_schema_never_widens(folder):
    batch = b"1;2,5;03/04/2024\n007;1;\n2.5;1;\n3;x;\n4;\xff;\n5\n6;1,250;\n"
    rows, bad = fixed(folder, "id;fee;day\n1;0,5;12/25/2024\n", batch)
    assert rows == [{"id": 1, "fee": 2.5, "day": "2024-03-04"}, {"id": 6, "fee": 1.25, "day": None}]
    assert [line.split(":")[0] for line in bad] == ["2", "3", "4", "5", "6"]
    assert fixed(folder, "id,s\n1,a\n", "s,id\n007,2\n") == ([{"id": 2, "s": "007"}], [])


def test_a_fixed_json_schema_never_widens(folder):
    batch = """
        {"ID": 1, "o": {"l": [1]}}
        {"id": 2, "o": {"l": [2, "x"]}}
        {"id": 3, "new": 1}
        {"id": "4"}
        {"id": 5, "o": []}
        {"id": 6, "o": {"l": [6]}, "later": "x"}
    """
    rows, bad = fixed(folder, '{"id": 1, "o": {"l": [1]}, "later": null}', batch)
    assert rows == [{"id": 1, "o": {"l": [1]}, "later": None}, {"id": 6, "o": {"l": [6]}, "later": "x"}]
    assert bad[:2] == ['2: column "o.l" of type BIGINT cannot hold "x"', '3: key "new" is not in the table']
    assert len(bad) == 4


def test_a_batch_keeps_every_record_and_a_watched_file_is_read_as_a_file(folder):
    assert fixed(folder, "a,b\n1,2\n", ",\n") == ([{"a": None, "b": None}], [])
    rows, bad = fixed(folder, "a,b\n1,2\n", "Title\n\nb,a\n,\n3,4\n5,6\nx,7\n", "watched")
    assert (rows, bad) == (
        [{"a": 4, "b": 3}, {"a": 6, "b": 5}],
        ['7: column "b" of type BIGINT cannot hold "x"'],
    )


def test_a_malformed_first_row_does_not_spoil_its_batch(folder):
    rows, bad = fixed(folder, "a,b\n1,2\n", "oops\nno\n3,4\n")
    assert (rows, len(bad)) == ([{"a": 3, "b": 4}], 2)
