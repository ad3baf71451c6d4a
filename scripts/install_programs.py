"""Installs packages of conda-forge. It takes a folder, and then the packages."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(folder: Path, wanted: list[str]) -> None:
    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], wanted, virtual_packages=system)
    await rattler.install(packages, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    # One of rattler's threads may still wait for the interpreter, and crashes the process if that
    # shuts down first: https://github.com/PyO3/pyo3-async-runtimes/issues/40
    os._exit(0)
