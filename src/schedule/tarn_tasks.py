"""The tasks that the DAGs beside this file are made of. Written by `tarn airflow`.

Each task runs tarn, through no shell. Set TARN_PROGRAM if it is not on the workers' PATH, and
TARN_PROJECT if they have the project in another folder.
"""

import base64
import json
import os
import re
import subprocess
import urllib.request
import zlib
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from airflow.sdk import Variable, get_current_context, task

PERIOD_FORMATS = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}


def expand(text: str) -> str:
    """Secrets are not written into a DAG: they come from the environment, as they do for tarn."""
    return re.sub(r"\$\{env:(\w+)\}", lambda match: os.environ[match[1]], text)


def post_failure(url: str) -> Callable[[Any], None]:
    def post(context: Any) -> None:
        text = f"workflow {context['dag'].dag_id} failed in Airflow"
        body = json.dumps({"text": text, "workflow": context["dag"].dag_id, "status": "failed"}).encode()
        request = urllib.request.Request(expand(url), body, {"Content-Type": "application/json"})
        urllib.request.urlopen(request, timeout=30).close()

    return post


def triggering_events() -> list[tuple[str, str, str]]:
    """The name, ID and payload of each. Airflow may gather several events into one run."""
    context = get_current_context()
    found = []
    for asset, events in context["triggering_asset_events"].items():
        for event in events:
            if not event.extra.get("from_trigger"):
                found.append(
                    (asset.name, event.timestamp.isoformat(), json.dumps(event.extra) if event.extra else "")
                )
                continue
            for received in event.extra["payload"]["message"]:
                message = received["message"]
                found.append((asset.name, message["message_id"], base64.b64decode(message["data"]).decode()))
    run = context["dag_run"]
    return found or [("airflow", run.run_id, json.dumps(run.conf)) if run.conf else ("", "", "")]


class Tasks:
    """Adds tasks to the open DAG. An action waits for the gates that were added before it."""

    def __init__(self, folder: str, options: Sequence[str]) -> None:
        self.folder, self.options = folder, options
        self.gate: Any = None
        self.actions: dict[str, Any] = {}

    def tarn(self, arguments: Sequence[str], event: tuple[str, str, str]) -> int:
        program, folder = os.environ.get("TARN_PROGRAM", "tarn"), os.environ.get("TARN_PROJECT", self.folder)
        env = os.environ | dict(
            zip(["TARN_EVENT_NAME", "TARN_EVENT_ID", "TARN_EVENT_PAYLOAD"], event, strict=True)
        )
        command = [program, "-C", folder, *arguments]
        with subprocess.Popen(
            command, env=env, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as process:
            try:
                for line in process.stderr or ():
                    print(line, end="")
                return process.wait()
            finally:
                process.terminate()

    def add_gate(self, gate: Any) -> None:
        if self.gate is not None:
            self.gate >> gate
        self.gate = gate

    def once_per(self, period: str, timezone: str) -> None:
        """Skips the run if one has succeeded in this period. End the DAG with `mark_done`."""
        self.period_format, self.zone = PERIOD_FORMATS[period], ZoneInfo(timezone)

        def is_due() -> bool:
            key, period = self.period()
            return bool(Variable.get(key, default=None) != period)

        self.add_gate(task.short_circuit(is_due, task_id=f"once_per_{period}")())

    def period(self) -> tuple[str, str]:
        run = get_current_context()["dag_run"]
        time = run.logical_date or run.run_after
        return f"tarn.{run.dag_id}.done_for", time.astimezone(self.zone).strftime(self.period_format)

    def mark_done(self) -> None:
        def mark() -> None:
            Variable.set(*self.period())

        [self.gate, *self.actions.values()] >> task(mark, task_id="mark_done")()

    def wait_for(
        self, arguments: Sequence[str], every: timedelta, timeout: timedelta, soft_fail: bool
    ) -> None:
        def is_ready() -> bool:
            status = self.tarn(["sense", *arguments], triggering_events()[-1])
            if status > 1:
                raise RuntimeError(f"tarn sense exited with status {status}")
            return status == 0

        mode = "reschedule" if every >= timedelta(minutes=1) else "poke"
        settings = {"poke_interval": every, "timeout": timeout, "mode": mode, "soft_fail": soft_fail}
        self.add_gate(task.sensor(is_ready, task_id="wait_for", execution_timeout=None, **settings)())

    def action(self, name: str, after: Sequence[str] = ()) -> None:
        def build() -> None:
            for event in triggering_events():
                if status := self.tarn(["run", f"--actions={name}", *self.options], event):
                    raise RuntimeError(f"tarn run exited with status {status}")

        task_id = re.sub(r"[^\w.-]", "_", name)
        if task_id != name:
            task_id += f"_{zlib.crc32(name.encode()):08x}"
        self.actions[name] = task(build, task_id=task_id)()
        for earlier in [self.actions[other] for other in after] or [self.gate]:
            if earlier is not None:
                earlier >> self.actions[name]
