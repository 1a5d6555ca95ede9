"""Packages that only some files need."""

from importlib import import_module
from types import ModuleType

from wgr.runtime.errors import InputError


def import_extra(module: str, extra: str, path: object) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(
            f"Reading {path} needs the package {module}. Install it with: "
            f"pip install 'wgr[{extra}]'"
        ) from None
