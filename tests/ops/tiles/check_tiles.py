#!/usr/bin/env python3
"""Compiles the matrix kernels for GPUs that are not at hand, with each vendor's compiler.

It fails where a kernel lacks its matrix instruction, spills, or leaves no room for the work-groups that its plan counts
on. It needs the target write_tile_sources, clang 19 or later with any libclc, ocloc and ptxas. The variables CLANG,
OCLOC and PTXAS name other copies.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# By GPU, with a place for the type.
INSTRUCTIONS = {
    "gfx90a": r"v_mfma_f32_16x16x16{}",
    "gfx942": r"v_mfma_f32_16x16x16_{}",
    "gfx1100": r"v_wmma_f32_16x16x16_{}",
    "gfx1201": r"v_wmma_f32_16x16x16_{}",
    "dg2": r"dpas\.8x8 .*:{}",
    "pvc": r"dpas\.8x8 .*:{}",
    "sm_75": r"mma\.sync\.aligned\.m16n8k8\.row\.col\.f32\.{}",
    **dict.fromkeys(["sm_86", "sm_89", "sm_120"], r"mma\.sync\.aligned\.m16n8k16\.row\.col\.f32\.{}"),
}


@dataclass
class Compiled:
    code: str
    registers: int
    spilled_bytes: int
    local_bytes: int = 0


def run(tool: str, *arguments: str | Path, folder: Path | None = None) -> str:
    program = os.environ.get(tool.upper(), "clang-19" if tool == "clang" else tool)
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout + done.stderr


def largest(pattern: str, text: str) -> int:
    return max(map(int, re.findall(pattern, text)), default=0)


def clang(source: Path, library: str, *target: str) -> str:
    link = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"/usr/lib/clc/{library}.bc"]
    return run("clang", "-x", "cl", "-cl-std=CL1.2", "-O3", "-w", "-S", "-o", "-", *target, *link, source)


def compile_for_amd(gpu: str, source: Path) -> Compiled:
    code = clang(source, "amdgcn--amdhsa", "-target", "amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-nogpulib")
    spilled = largest(r"\.private_segment_fixed_size: +(\d+)", code) + 4 * largest(r"\.vgpr_spill_count: +(\d+)", code)
    local_bytes = largest(r"\.group_segment_fixed_size: +(\d+)", code)
    return Compiled(code, largest(r"\.vgpr_count: +(\d+)", code), spilled, local_bytes)


def compile_for_intel(gpu: str, source: Path) -> Compiled:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = f"-cl-std=CL1.2 -w -cl-intel-256-GRF-per-thread -igc_opts 'ShaderDumpEnable=1,DumpToCustomDir={name}'"
        run("ocloc", "compile", "-file", source, "-device", gpu, "-options", options, folder=folder)
        code = "".join(path.read_text() for path in folder.rglob("*.asm"))
    spilled = largest(r"\.spill size (\d+)", code) + largest(r"\.private memory size (\d+)", code)
    return Compiled(code, largest(r"numGRF=(\d+)", code), spilled)


def compile_for_nvidia(gpu: str, source: Path) -> Compiled:
    # The driver's own compiler cannot run without a GPU, so clang writes the PTX.
    known = "sm_89" if gpu == "sm_120" else gpu
    features = ["-Xclang", "-target-feature", "-Xclang", "+ptx78"]
    code = clang(source, "nvptx64--nvidiacl", "-target", "nvptx64-nvidia-nvcl", f"-march={known}", *features)
    ptx = source.with_suffix(".ptx")
    ptx.write_text(code)
    report = run("ptxas", "-v", f"-arch={gpu}", "-o", os.devnull, ptx)
    spilled = largest(r"(\d+) bytes stack frame", report)
    return Compiled(code, largest(r"Used (\d+) registers", report), spilled, largest(r"(\d+) bytes smem", report))


def faults_of(gpu: str, source: Path, compiled: Compiled) -> list[str]:
    element = source.name.split("-")[0]
    if gpu in ("dg2", "pvc"):
        element = {"bf16": "bf", "f16": "hf"}[element]
    text = source.read_text()
    groups, room = map(int, re.findall(r"\d+", text)[:2])
    faults = []
    if not re.search(INSTRUCTIONS[gpu].format(element), compiled.code):
        faults.append("its matrix instruction is missing")
    if compiled.spilled_bytes > 0 or compiled.registers == 0:
        faults.append(f"it spills {compiled.spilled_bytes} bytes")
    reserved = 1024 if gpu.startswith("sm_") and gpu != "sm_75" else 0
    if room > 0 and groups * (compiled.local_bytes + reserved) > room:
        faults.append(f"{groups} work-groups do not fit in local memory")
    items = 128 * largest(r"#define WARPGROUPS (\d+)", text)
    if gpu.startswith("sm_") and groups * items * compiled.registers > 65536:
        faults.append(f"{groups} work-groups do not fit in the registers")
    return faults


def check(source: Path) -> bool:
    gpu = source.parent.name
    compiler = {"gfx": compile_for_amd, "sm_": compile_for_nvidia}.get(gpu[:3], compile_for_intel)
    try:
        compiled = compiler(gpu, source)
    except RuntimeError as error:
        print(f"FAILED: {source.stem} does not compile for {gpu}\n{error}")
        return False
    faults = faults_of(gpu, source, compiled)
    lines = [f"{gpu:8}{compiled.registers:4} registers{compiled.local_bytes:6} local bytes  {source.stem}"]
    print("\n".join(lines + [f"FAILED: {source.stem} on {gpu}: {fault}" for fault in faults]), flush=True)
    return not faults


def sample(folder: Path) -> list[Path]:
    """Each pass with each tile in one type, and one kernel in the other."""
    sources = sorted(folder.glob("bf16-*.cl"))
    in_f16 = sorted(folder.glob("f16-gather*.cl" if sources else "*.cl"))
    return sources + in_f16[:1] if sources else in_f16


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build"))
    parser.add_argument("--gpus", nargs="+", choices=INSTRUCTIONS, default=list(INSTRUCTIONS))
    parser.add_argument("--all", action="store_true", help="every layer's programs, in both types")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.jobs) as pool:
        writer = options.build / "tests/bin/write_tile_sources"
        subprocess.run([writer, name, *["--all"] * options.all], check=True)
        folders = [Path(name) / gpu for gpu in options.gpus]
        sources = [sorted(folder.glob("*.cl")) if options.all else sample(folder) for folder in folders]
        if not all(sources):
            sys.exit("FAILED: the planner chose no matrix kernel for one of the GPUs")
        results = list(pool.map(check, [source for of_gpu in sources for source in of_gpu]))
    print(f"{sum(results)} of {len(results)} kernels passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
