#!/usr/bin/env python3
"""Checks that includes point one way between the folders, and that OpenCL and MPI stay in theirs.

usage: check_includes.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself and those before it.
ORDER = [
    *(f"core/{name}" for name in "base config runtime ir layers backends plan data formats".split()),
    *(f"parallel/{name}" for name in "comm setup replica reduce step checkpoint train".split()),
    "api",
    "launcher",
]

# Only files whose paths start so may include the headers that match.
CONFINED = {
    r"CL/|clblast|core/runtime/opencl\.hpp": ("core/runtime/",),
    r"mpi\.h$": ("parallel/comm/mpi/", "api/mpi.cpp", "api/include/convoy/mpi.hpp"),
    r"parallel/comm/mpi/": ("parallel/comm/", "api/mpi.cpp"),
}


def level(path: str) -> int | None:
    path = re.sub("^convoy/", "api/", path)
    return next((i for i, folder in enumerate(ORDER) if path.startswith(folder + "/")), None)


def faults(path: str, text: str) -> Iterator[str]:
    own = level(path)
    if own is None:
        yield f"{path}: its folder has no place in the order; add it to scripts/check_includes.py"
        return
    for number, line in enumerate(text.splitlines(), 1):
        if not (found := re.match(r'\s*#\s*include\s*[<"]([^>"]+)', line)):
            continue
        header = found[1]
        place = f"{path}:{number}: includes {header}"
        if header.startswith(("../", "tests/", "benchmarks/")):
            yield f"{place}; name a header of the product by its path from the root"
        if (other := level(header)) is not None and other > own:
            yield f"{place}, but {ORDER[own]} lies below {ORDER[other]}"
        for pattern, allowed in CONFINED.items():
            if re.match(pattern, header) and not path.startswith(allowed):
                yield f"{place}, which is only for {', '.join(allowed)}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    sources = sorted(file for top in ("core", "parallel", "api", "launcher") for file in (root / top).rglob("*.[ch]pp"))
    found = [fault for file in sources for fault in faults(file.relative_to(root).as_posix(), file.read_text("utf-8"))]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
