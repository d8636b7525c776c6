import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check_includes.py"


@pytest.mark.parametrize(
    ("source", "header", "complaint"),
    [
        ("core/plan/a.cpp", '"core/ir/graph.hpp"', ""),
        ("parallel/comm/mpi/a.cpp", "<mpi.h>", ""),
        ("core/ir/a.cpp", '"core/plan/selection.hpp"', "core/ir lies below core/plan"),
        ("parallel/step/a.hpp", '"parallel/train/fit.hpp"', "parallel/step lies below parallel/train"),
        ("core/base/a.cpp", "<convoy/tensor.hpp>", "core/base lies below api"),
        ("core/ir/a.cpp", '"../plan/selection.hpp"', "from the root"),
        ("parallel/reduce/a.cpp", "<CL/opencl.hpp>", "only for core/runtime/"),
        ("parallel/reduce/a.cpp", "<mpi.h>", "only for parallel/comm/mpi/"),
        ("core/new/a.cpp", "<vector>", "no place in the order"),
    ],
)
def test_a_wrong_include_is_named(tmp_path: Path, source: str, header: str, complaint: str) -> None:
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f"#include {header}\n")
    result = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stderr
