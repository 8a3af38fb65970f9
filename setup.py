"""The compile policy: every ``*_kernel.py`` module becomes an extension module.

MAXPROD_PORTABLE=1 builds for x86-64 processors without AVX2. MAXPROD_CHECKED=1 compiles bounds checks in.
"""

import compileall
import os
import platform
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("MAXPROD_CHECKED") == "1"
PORTABLE = os.environ.get("MAXPROD_PORTABLE") == "1"
AVX2 = platform.machine() == "x86_64" and not PORTABLE
# Sums may be reordered so that they vectorise, but never -ffast-math: infinities carry meaning.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fassociative-math", "-fno-signed-zeros"]
FLAGS += ["-fno-wrapv"] + (["-march=x86-64-v3"] if AVX2 else [])
BASELINE_FLAGS = ["-O2", "-g0"]
PROCESSOR_FITS = "&&".join(f'__builtin_cpu_supports("{name}")' for name in ("avx2", "fma", "bmi2"))
SHARED_RUNTIME = "maxprod._cython_runtime"  # one copy of the memoryview code: faster builds and imports
# A folder for each combination of switches, or the last build's binaries would pass for up to date.
BUILD = Path("build", "checked" if CHECKED else "", "portable" if PORTABLE else "")


def kernel(path: Path) -> Extension:
    name = ".".join(path.with_suffix("").parts[1:])
    if name == "maxprod.processor_kernel":  # it has to run on the processors that the others cannot
        macros = [("PROCESSOR_FITS", f"({PROCESSOR_FITS})" if AVX2 else "1")]
        return Extension(name, [str(path)], define_macros=macros, extra_compile_args=BASELINE_FLAGS)
    return Extension(name, [str(path)], extra_compile_args=FLAGS)


BUILD.mkdir(parents=True, exist_ok=True)
runtime = Extension(SHARED_RUNTIME, [str(BUILD / "_cython_runtime.c")], extra_compile_args=BASELINE_FLAGS)

if {"editable_wheel", "--inplace"} & {*sys.argv}:
    # As pip does for other installs. Where Python may not write bytecode, every start would compile it anew.
    compileall.compile_dir("src", quiet=1)

setup(
    ext_modules=cythonize(
        [runtime, *map(kernel, sorted(Path("src").rglob("*_kernel.py")))],
        build_dir=str(BUILD),
        include_path=["src"],
        shared_utility_qualified_name=SHARED_RUNTIME,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build": {"build_base": str(BUILD)}, "build_ext": {"parallel": os.cpu_count()}},
)
