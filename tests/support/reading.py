"""Reading files through `tarn convert`, for tests of types and values."""

import pyarrow.parquet as pq


def write_inputs(folder, inputs):
    """`inputs` is CSV text or bytes, or a dict of such by file name. Text is written as it is."""
    files = inputs if isinstance(inputs, dict) else {"in.csv": inputs}
    for name, content in files.items():
        folder.write(name, content.encode() if isinstance(content, str) else content)
    return list(files)


def read(folder, inputs, *flags):
    """The table that pyarrow reads from the Parquet output, in roomy types."""
    folder.tarn("convert", *write_inputs(folder, inputs), "-o", "out.parquet", "--no-narrow", *flags)
    return pq.read_table(folder.folder / "out.parquet")


def refusal(folder, inputs, *flags, status=1):
    """The message, once it is known that no output was left."""
    done = folder.tarn(
        "convert", *write_inputs(folder, inputs), "-o", "refused.parquet", *flags, status=status
    )
    assert not [path for path in folder.folder.iterdir() if "refused" in path.name or path.suffix == ".tmp"]
    return done.stderr
