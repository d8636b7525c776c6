import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def convoy(tmp_path: Path) -> Callable[..., str]:
    """Runs the program in the test's folder, checks its exit status and returns its standard output."""
    program = Path(os.environ.get("CONVOY", ROOT / "build/convoy")).resolve()

    def run(*words: object, status: int = 0) -> str:
        done = subprocess.run([program, *map(str, words)], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr
        return done.stdout

    return run
