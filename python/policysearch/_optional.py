"""Packages that only some features need."""

import importlib
from typing import Any


def require(module: str, feature: str, package: str | None = None) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise ImportError(
            f"{feature} needs the package {package}, which cannot be imported ({error}). "
            f"Install it: pip install {package}",
            name=module,
        ) from error
