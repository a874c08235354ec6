"""Builds the native core. All else is in pyproject.toml."""

import runpy
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

core = runpy.run_path(str(Path(__file__).parent / "nmt_gru/backends/build.py"))


class WithCore(build_py):
    def run(self) -> None:
        super().run()
        root = Path(__file__).parent if self.editable_mode else Path(self.build_lib)
        core["build"](root / "nmt_gru/backends" / core["LIBRARY"])


class ForThisPlatform(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class ForEveryPython(bdist_wheel):
    """The core is loaded through ctypes, and uses nothing of Python's."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    cmdclass={"build_py": WithCore, "bdist_wheel": ForEveryPython},
    distclass=ForThisPlatform,
    setup_requires=[] if core["system_compiler"]() else ["ziglang>=0.15"],
)
