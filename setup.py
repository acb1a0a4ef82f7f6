"""Builds the Cython modules in ext/. Everything else is in pyproject.toml."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

MODULES = {"scan": "text", "spans": "text", "kernels": "model", "core": "memory"}
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]

setup(
    ext_modules=cythonize(
        [
            Extension(f"streamcoref.{package}._{name}", [f"ext/{name}.pyx"], extra_compile_args=FLAGS)
            for name, package in MODULES.items()
        ],
        include_path=["ext"],
        compiler_directives={"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True},
    )
)
