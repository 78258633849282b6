"""The months of examples/web_report."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

LAST_MONTH = (datetime.now(UTC).replace(day=1) - timedelta(1)).strftime("%Y-%m")


def make_month(example, month):
    subprocess.run([sys.executable, "make_sample.py", month], cwd=example.folder, check=True)
