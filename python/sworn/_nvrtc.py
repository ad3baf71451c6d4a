"""Finds the compiler that the extra `cuda` installs."""

import contextlib
import ctypes
import functools
import importlib.util
from pathlib import Path


@functools.cache
def load() -> None:
    """Loads NVIDIA's wheel if it is there. The system then finds its libraries by name alone."""
    nvidia = importlib.util.find_spec("nvidia")
    for folder in (nvidia and nvidia.submodule_search_locations) or []:
        for name in ["libnvrtc-builtins.so.13*", "libnvrtc.so.13"]:
            for library in Path(folder, "cu13", "lib").glob(name):
                # If the kernels then need NVRTC, their error says so.
                with contextlib.suppress(OSError):
                    ctypes.CDLL(str(library))
