"""Importing what only an extra installs."""

from importlib import import_module
from typing import Any

from .errors import MedlinkError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise MedlinkError(f'this needs {module}: pip install "spacy-medlink[{extra}]" ({error})') from None
