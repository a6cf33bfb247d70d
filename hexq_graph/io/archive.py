"""Store nested Python data in a zip file of JSON and NumPy arrays, with no pickle.

JSON scalars and lists are stored as they are. Any other value is an object with one key, which names its type.
"""

import json
import os
import sys
import zipfile
from collections import namedtuple
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, make_dataclass
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache, reduce
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.files import write_atomically
from hexq_graph.utils.validation import check_limit

MAX_BYTES = 4_000_000_000
MAX_METADATA_BYTES = 200_000_000
_METADATA_NAME = "metadata.json"
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "frozenset": frozenset, "set": set}
_NUMBERS: dict[str, Any] = {"Fraction": Fraction, "Decimal": Decimal, "complex": complex, "float": float}


def write_archive(path: str | os.PathLike[str], data: Mapping[str, Any], version: int) -> Path:
    """Write `data` and the format `version` to `path` atomically. Equal data gives equal bytes."""
    arrays: list[NDArray[Any]] = []
    metadata = json.dumps({"version": version} | {key: _encode_value(value, arrays) for key, value in data.items()})
    _check_sizes(len(metadata), sum(array.nbytes for array in arrays))
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_METADATA_NAME), metadata, zipfile.ZIP_DEFLATED)
        for index, array in enumerate(arrays):
            np.save(buffer := BytesIO(), array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{index}.npy"), buffer.getbuffer(), zipfile.ZIP_DEFLATED, 1)
    return Path(path)


def read_archive(path: str | os.PathLike[str], max_version: int) -> dict[str, Any]:
    """Return the data in `path`. Raise `ModelError` if it is too large or its version exceeds `max_version`."""
    with zipfile.ZipFile(path) as archive:
        _check_sizes(archive.getinfo(_METADATA_NAME).file_size, sum(entry.file_size for entry in archive.infolist()))
        metadata = json.loads(archive.read(_METADATA_NAME))
        if metadata["version"] > max_version:
            raise ModelError(
                f"the file has format version {metadata['version']}, and this release reads up to version "
                f"{max_version}; upgrade hexq-graph"
            )
        return {key: _decode_value(value, archive) for key, value in metadata.items()}


def _check_sizes(metadata_size: int, total_size: int) -> None:
    check_limit(metadata_size, MAX_METADATA_BYTES, "bytes of names and hints", "use a smaller model")
    check_limit(total_size, MAX_BYTES, "uncompressed bytes", "use a smaller model")


def _encode_value(value: Any, arrays: list[NDArray[Any]]) -> Any:
    def encode_items(items: Iterable[Any]) -> list[Any]:
        return [_encode_value(item, arrays) for item in items]

    value_type = type(value)
    class_path = [value_type.__module__, value_type.__qualname__]
    match value:
        case Enum():
            members = {name: member.value for name, member in value_type.__members__.items()}
            mixin = "int" if isinstance(value, int) else "str" if isinstance(value, str) else None
            return {"enum": encode_items([*class_path, mixin, tuple(members.items()), value.value])}
        case np.generic():
            return _encode_value(value.item(), arrays)
        case float() if not np.isfinite(value):
            return {"float": str(value)}
        case None | int() | float() | str():
            return value
        case list():
            return encode_items(value)
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case Mapping():
            return {"dict": [encode_items(item) for item in value.items()]}
        case tuple() if hasattr(value, "_fields"):
            return {"namedtuple": encode_items([*class_path, tuple(value._fields), tuple(value)])}
        case tuple():
            return {"tuple": encode_items(value)}
        case set() | frozenset():
            return {value_type.__name__: encode_items(sorted(value, key=repr))}
        case range():
            return {"range": [value.start, value.stop, value.step]}
        case bytes():
            return {"bytes": value.hex()}
        case Fraction() | Decimal() | complex():
            return {value_type.__name__: str(value)}
        case _ if is_dataclass(value):
            attributes = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"dataclass": encode_items([*class_path, attributes])}
    raise ModelError(
        f"cannot save the value {value!r} of type {value_type.__name__}; use numbers, strings, enums, or tuples, "
        "frozensets and frozen dataclasses of those"
    )


def _decode_value(data: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(data, list):
        return [_decode_value(item, archive) for item in data]
    if not isinstance(data, dict):
        return data
    [(type_name, content)] = data.items()
    match type_name, _decode_value(content, archive):
        case "array", index:
            with archive.open(f"{index}.npy") as file:
                return np.lib.format.read_array(file, allow_pickle=False)
        case "dict", items:
            return dict(items)
        case "range", bounds:
            return range(*bounds)
        case "bytes", digits:
            return bytes.fromhex(digits)
        case "enum", [module, name, mixin, members, value]:
            found = _find_class(module, name)
            return (found if issubclass(found, Enum) else _make_enum(name, mixin, members))(value)
        case "namedtuple", [module, name, field_names, items]:
            found = _find_class(module, name)
            return tuple.__new__(found if hasattr(found, "_fields") else _make_named_tuple(name, field_names), items)
        case "dataclass", [module, name, attributes]:
            found = _find_class(module, name)
            instance: object = object.__new__(
                found if is_dataclass(found) else _make_dataclass(name, tuple(attributes))
            )
            for attribute, value in attributes.items():
                object.__setattr__(instance, attribute, value)
            return instance
        case _, content:
            return (_COLLECTIONS | _NUMBERS)[type_name](content)


def _find_class(module: str, qualified_name: str) -> type[Any]:
    """Return the user's class if its module is already imported, and otherwise `object`. A file imports nothing."""
    names = qualified_name.split(".")
    found = reduce(lambda owner, name: getattr(owner, "__dict__", {}).get(name), names, sys.modules.get(module))
    return found if isinstance(found, type) else object


# A class that the process lacks is replaced by an equivalent one, cached so that its instances compare equal.
@cache
def _make_enum(qualified_name: str, mixin: str | None, members: tuple[tuple[str, Any], ...]) -> Any:
    return Enum(qualified_name.rpartition(".")[2], members, type={"int": int, "str": str, None: None}[mixin])


@cache
def _make_named_tuple(qualified_name: str, field_names: tuple[str, ...]) -> Any:
    return namedtuple(qualified_name.rpartition(".")[2], field_names, rename=True)


@cache
def _make_dataclass(qualified_name: str, field_names: tuple[str, ...]) -> Any:
    return make_dataclass(qualified_name.rpartition(".")[2], field_names, frozen=True)
