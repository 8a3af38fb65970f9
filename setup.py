"""The compile policy: every ``*_kernel.py`` module becomes an extension module.

MAXPROD_PORTABLE=1 builds for x86-64 processors without AVX2. MAXPROD_CHECKED=1 compiles bounds checks in.
"""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("MAXPROD_CHECKED") == "1"
AVX2 = platform.machine() in ("x86_64", "AMD64") and os.environ.get("MAXPROD_PORTABLE") != "1"
# Sums may be reordered so that they vectorise, but never -ffast-math: infinities carry meaning.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fassociative-math", "-fno-signed-zeros"]
FLAGS += ["-fno-wrapv"] + (["-march=x86-64-v3"] if AVX2 else [])
SHARED_RUNTIME = "maxprod._cython_runtime"  # one copy of the memoryview code: faster builds and imports

kernels = [
    Extension(".".join(path.with_suffix("").parts[1:]), [str(path)], extra_compile_args=FLAGS)
    for path in sorted(Path("src").rglob("*_kernel.py"))
]
runtime = Extension(SHARED_RUNTIME, ["build/_cython_runtime.c"], extra_compile_args=["-O2", "-g0"])
Path("build").mkdir(exist_ok=True)

setup(
    ext_modules=cythonize(
        [runtime, *kernels],
        build_dir="build/checked" if CHECKED else "build",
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
    options={"build_ext": {"parallel": os.cpu_count()}},
)
