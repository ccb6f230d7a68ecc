"""Builds the extensions. Everything else about the package is in pyproject.toml."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext

SIMD = Path("hmmcore/simd")
# No -march: each kernel file names its own instruction set. No -ffast-math: log zeros are real.
FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno"]


class BuildExtensions(build_ext):
    """Compiles on every core, and with Clang on Windows, where MSVC has no vector types."""

    def build_extensions(self):
        self.parallel = self.parallel or os.cpu_count()
        if sys.platform == "win32":
            self.compiler.initialize()
            self.compiler.cc = "clang-cl"
            # Clang's own runtime has the test for instruction sets.
            query = ["clang", "--rtlib=compiler-rt", "--print-libgcc-file-name"]
            self.compiler.add_link_object(subprocess.check_output(query, text=True).strip())
        super().build_extensions()


def extension(source, *, c_sources=(), headers=()):
    """`headers` are those whose change must rebuild it."""
    prefix = "/clang:" if sys.platform == "win32" else ""
    return Extension(
        ".".join(source.with_suffix("").parts),
        [path.as_posix() for path in (source, *sorted(c_sources))],
        include_dirs=[source.parent.as_posix(), SIMD.as_posix()],
        depends=[path.as_posix() for path in sorted(headers)],
        extra_compile_args=[prefix + flag for flag in FLAGS],
    )


def extensions():
    for source in sorted(Path("hmmcore").rglob("*.pyx")):
        if source.stem == "_simd":
            yield extension(source, c_sources=SIMD.glob("*.c"), headers=SIMD.glob("*.h"))
        else:
            yield extension(source, headers=[SIMD / "kernels.h"])
    # The vector loops of _name.pyx are name_*.c beside it, and use hmmcore's vector types.
    for source in sorted(Path("speakerid").rglob("*.pyx")):
        yield extension(
            source,
            c_sources=source.parent.glob(f"{source.stem.lstrip('_')}_*.c"),
            headers=[*source.parent.glob("*.h"), SIMD / "vector.h"],
        )


setup(
    packages=[*find_namespace_packages(include=["hmmcore*", "speakerid*"]), "speakerid.data_specs"],
    package_dir={"speakerid.data_specs": "data_specs"},
    cmdclass={"build_ext": BuildExtensions},
    ext_modules=cythonize(
        list(extensions()),
        build_dir="build/cython",
        quiet=True,
        # Workers that are not forked would run this file again.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": False,
            "cdivision": True,
            "initializedcheck": False,
            "wraparound": False,
        },
    ),
)
