"""Runs Python plugins for tarn, from the folder that holds plugins/. Usage: plugin_host.py JOB.json

The job lists plugins and Parquet files. Each file is replaced by what the plugins make of it, and then
the job's `done` file is made. A failure is described in its `problem` file. Plugins with requirements need
another interpreter: the host then only writes its path to the `python` file, and tarn starts that with one
more argument.
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import site
import subprocess
import sys
import sysconfig
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

REQUIREMENTS = Path("plugins/requirements.txt")


class Problem(Exception):
    def __init__(
        self, message: str, detail: str = "", hint: str = "", file: str | None = None, line: int = 0
    ):
        self.report = {"message": message, "detail": detail, "hint": hint, "file": file, "line": line}


def set_up(*command: str | Path) -> None:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if done.returncode:
        raise Problem(
            "could not install the plugins' requirements", done.stdout, file=REQUIREMENTS.as_posix()
        )


def wait_for_lock(file: IO[str]) -> None:
    if sys.platform == "win32":
        import msvcrt

        while True:
            try:
                return msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except PermissionError:
                time.sleep(0.1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)


def own_environment() -> Path:
    """An interpreter with the requirements, which also sees the packages of this one."""
    identity = hashlib.sha256(REQUIREMENTS.read_bytes() + f"{sys.executable} {sys.version}".encode())
    home = Path(".tarn/python", identity.hexdigest()[:16]).absolute()
    scheme, program = (
        ("nt", "Scripts/python.exe") if sys.platform == "win32" else ("posix_prefix", "bin/python")
    )
    python, ready = home / program, home / "ready"
    home.parent.mkdir(parents=True, exist_ok=True)
    with open(home.parent / "lock", "a") as lock:
        wait_for_lock(lock)
        if not ready.exists():
            has_pip = importlib.util.find_spec("pip") is not None
            set_up(sys.executable, "-m", "venv", "--clear", *["--without-pip"] * has_pip, home)
            packages = Path(sysconfig.get_path("purelib", scheme, {"base": str(home)}))
            outer = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
            (packages / "outer.pth").write_text("\n".join(outer) + "\n")
            pip = ["-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
            set_up(python, *pip, "-r", str(REQUIREMENTS), "pandas", "pyarrow")
            ready.touch()
    return python


def has_requirements() -> bool:
    lines = REQUIREMENTS.read_bytes().splitlines() if REQUIREMENTS.exists() else []
    return any(line.split(b"#")[0].strip() for line in lines)


def guarded(file: str, piece: str | None, work: Callable[..., Any], *arguments: Any) -> Any:
    """Turns a failure into a problem at the plugin's own line."""
    try:
        return work(*arguments)
    except Problem:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename != __file__ and "<frozen" not in frame.filename]
        lines = [frame.lineno or 0 for frame in own if Path(frame.filename).as_posix().endswith(file)]
        if isinstance(error, SyntaxError):
            lines.append(error.lineno or 0)
        last = traceback.format_exception_only(type(error), error)
        detail = "".join(["Traceback (most recent call last):\n", *traceback.format_list(own), *last])
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        message = f"the plugin failed{f' on {piece}' if piece else ''}: {cause}"
        raise Problem(message, detail, file=file, line=lines[-1] if lines else 0) from None


def load(file: str) -> Callable[[Any], Any]:
    spec = importlib.util.spec_from_file_location(f"plugins.{Path(file).stem}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, "apply", None)):
        raise Problem("the plugin has no function `apply`", hint="Add `def apply(df): return df`.", file=file)
    return module.apply


def to_series(column: Any) -> Any:
    """The usual NumPy type, unless that would change a value."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = column.type
    if pa.types.is_nested(kind) or pa.types.is_floating(kind) and pc.any(pc.is_nan(column)).as_py():
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    if column.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        name = "boolean" if pa.types.is_boolean(kind) else f"Int{kind.bit_width}"
        return column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(name))
    return column.to_pandas()


def read_frame(path: str, categories: list[str]) -> tuple[Any, dict[str, Any]]:
    """The rows, and the type that each column had in the file."""
    import pandas as pd
    import pyarrow.parquet as pq

    table = pq.ParquetFile(path).read()
    frame = pd.DataFrame({name: to_series(table[name]) for name in table.column_names})
    types = {field.name: field.type for field in table.schema}
    return frame.astype({name: "category" for name in categories if name in frame}), types


def has_labels(index: Any) -> bool:
    """The keys of a groupby or the names from describe(), as opposed to row numbers."""
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return any(level.name is not None or len(level) and level.inferred_type != "integer" for level in levels)


def storable(column: Any) -> Any:
    """Periods and intervals become text, since Parquet would hold only pandas' own codes for them."""
    import pandas as pd

    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if pd.api.types.infer_dtype(values) not in ("period", "interval"):
        return column
    return column.astype(object).map(str, na_action="ignore").astype("string")


def with_former_type(column: Any, former: Any) -> Any:
    """A column of objects has a type only by its values, which would then differ from run to run."""
    import pyarrow as pa

    if former is None or pa.types.is_null(column.type):
        return column if former is None else pa.nulls(len(column), former)
    if not (pa.types.is_decimal(column.type) and pa.types.is_decimal(former)):
        return column
    digits, room = column.type.precision - column.type.scale, former.precision - former.scale
    return column.cast(former) if column.type.scale <= former.scale and digits <= room else column


def write_frame(frame: Any, path: str, types: dict[str, Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if has_labels(frame.index):
        frame = frame.reset_index(drop=all(name in frame for name in frame.index.names))
    names = [str(name) for name in frame.columns]
    if not names or len({name.lower() for name in names}) < len(names):
        raise ValueError(f"the frame needs columns whose names differ in more than case, and has {names}")
    frame = frame.set_axis(names, axis=1).reset_index(drop=True)
    for name in names:
        frame[name] = storable(frame[name])
    table = pa.Table.from_pandas(frame, preserve_index=False)
    for field in table.schema:
        if pa.types.is_duration(field.type):
            raise TypeError(f'a table cannot hold column "{field.name}"; use .dt.total_seconds()')
    table = pa.table({name: with_former_type(table[name], types.get(name)) for name in names})
    pq.write_table(table, path, coerce_timestamps="us", store_schema=False)


def run(job: dict[str, Any]) -> None:
    try:
        import pandas as pd
        import pyarrow  # noqa: F401
    except ImportError as error:
        hint = "Install pandas and pyarrow, list them in plugins/requirements.txt, or set TARN_PYTHON."
        raise Problem(
            f'Python plugins need "{error.name}", which {sys.executable} lacks', hint=hint
        ) from None
    sys.path += [str(Path("plugins").absolute()), str(Path.cwd())]
    plugins = [(file, guarded(file, None, load, file)) for file in job["plugins"]]
    for piece in job["pieces"]:
        frame, types = read_frame(piece["path"], job["categories"])
        for file, apply in plugins:
            frame = guarded(file, piece["name"], apply, frame)
            if not isinstance(frame, pd.DataFrame):
                message = f"`apply` returned {type(frame).__name__}, not a DataFrame"
                raise Problem(message, hint="End it with `return df`.", file=file)
        guarded(job["plugins"][-1], piece["name"], write_frame, frame, piece["path"], types)
    Path(job["done"]).touch()


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_bytes())
    try:
        if len(sys.argv) == 2 and has_requirements():
            Path(job["python"]).write_bytes(str(own_environment()).encode(errors="surrogateescape"))
        else:
            run(job)
    except Problem as problem:
        Path(job["problem"]).write_text(json.dumps(problem.report))
        sys.exit(1)


if __name__ == "__main__":
    main()
