"""Packages that only some users need."""

import shlex
import sys
from importlib import import_module
from types import ModuleType

from wgr.runtime.errors import InputError


def install_advice(extra: str) -> str:
    """It names this Python: the pip of one that lacks wgr would seek a namesake on PyPI."""
    return f"Install it with: {shlex.quote(sys.executable)} -m pip install 'wgr[{extra}]'"


def import_extra(module: str, extra: str, path: object) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(
            f"Reading {path} needs the package {module}. {install_advice(extra)}"
        ) from None
