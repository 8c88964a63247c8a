"""The vectors in R's files. The rdata package parses them; its conversions would change the values."""

import gzip
import struct
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

# R's numbers for its types
NULL, SYMBOL, PAIRS, STRING, LOGICAL, INTEGER, DOUBLE, COMPLEX, TEXT, LIST = (
    254,
    1,
    2,
    9,
    10,
    13,
    14,
    15,
    16,
    19,
)
INTEGER_NA = -(2**31)
DOUBLE_NA = np.uint64(0x7FF00000000007A2).view(np.float64)
_NUMBERS = {LOGICAL: ">i4", INTEGER: ">i4", DOUBLE: ">f8", COMPLEX: ">c16"}
_LATIN1, _UTF8 = 4, 8  # marks on a string
_ZSTD = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True, eq=False)
class Vector:
    type: int
    values: Any  # an array with R's own NA, or a list of str and None, or a list of Vectors
    attributes: Mapping[str, "Vector"] = field(default_factory=dict)

    def attribute(self, name: str) -> list[Any]:
        values = self.attributes[name].values if name in self.attributes else []
        return values.tolist() if isinstance(values, np.ndarray) else list(values)


def texts(*values: str | None) -> Vector:
    return Vector(TEXT, list(values))


def parse(content: bytes, encoding: str | None) -> Vector:
    """The object of an .rds file, or a named list of those in a workspace. Code becomes NULL."""
    import rdata.parser

    if content.startswith(_ZSTD):
        content = pa.CompressedInputStream(pa.BufferReader(content), "zstd").read()
    expanders = {**rdata.parser.DEFAULT_ALTREP_MAP, b"deferred_string": _numbers_as_text}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the file's suffix
        parsed = rdata.parser.parse_data(content, altrep_constructor_dict=expanders)
    declared = parsed.extra.encoding if parsed.extra.encoding != "ANSI_X3.4-1968" else None  # that is ASCII
    return _vector(parsed.object, encoding or declared or "utf-8")


def _numbers_as_text(state: Any) -> tuple[Any, list[str | None]]:
    """R stores as.character(numbers) as the numbers. It spells only doubles with an exponent."""
    import rdata.parser

    numbers, penalty = state.value[0].value, int(state.value[1].value[0])

    def spelled(number: Any) -> str | None:
        if number is None or isinstance(number, int):
            return None if number is None else str(number)
        if not np.isfinite(number):
            return None if np.isnan(number) else str(number).title()
        rounded = float(f"{number:.15g}")
        fixed = np.format_float_positional(rounded, trim="-")
        scientific = np.format_float_scientific(rounded, trim="-")
        return scientific if len(fixed) > len(scientific) + penalty else fixed

    info = rdata.parser.RObjectInfo(rdata.parser.RObjectType.STR, False, False, False, 0, 0)
    return info, [spelled(number) for number in numbers.tolist()]


def _vector(parsed: Any, encoding: str) -> Vector:
    kind = parsed.info.type.value
    if kind == PAIRS:
        pairs = dict(_pairs(parsed, encoding))
        return Vector(LIST, list(pairs.values()), {"names": texts(*pairs)})
    if kind in (LOGICAL, INTEGER):
        values: Any = np.ma.filled(parsed.value.astype(np.int32), INTEGER_NA)
    elif kind in _NUMBERS:
        values = np.ma.getdata(parsed.value)
    elif kind == TEXT:
        values = [_text(string, encoding) for string in parsed.value]
    elif kind == LIST:
        values = [_vector(item, encoding) for item in parsed.value]
    else:
        return Vector(NULL, [])
    attributes = {name: value for name, value in _pairs(parsed.attributes, encoding) if value.type != NULL}
    return Vector(kind, values, attributes)


def _pairs(entry: Any, encoding: str) -> Iterator[tuple[str, Vector]]:
    while entry is not None and entry.info.type.value == PAIRS:
        symbol = entry.tag and (entry.tag.referenced_object or entry.tag)
        value, entry = entry.value
        yield (symbol and _text(symbol.value, encoding)) or "", _vector(value, encoding)


def _text(string: Any, encoding: str) -> str | None:
    if string is None or isinstance(string, str):
        return string
    marks, content = string.info.gp, string.value
    own = "utf-8" if marks & _UTF8 else "cp1252" if marks & _LATIN1 else encoding
    return None if content is None else str(content, own)


def rds_bytes(vector: Vector) -> bytes:
    """Version 2 of R's serialisation, as "R Internals" describes it. rdata's writer is far slower."""
    header = b"X\n" + struct.pack(">iii", 2, 0x040000, 0x020300)
    return gzip.compress(b"".join([header, *_serialised(vector)]), compresslevel=1, mtime=0)


def _serialised(vector: Vector) -> Iterator[bytes]:
    if vector.type == NULL:
        yield struct.pack(">i", NULL)
        return
    flags = vector.type | ("class" in vector.attributes) << 8 | bool(vector.attributes) << 9
    yield struct.pack(">ii", flags, len(vector.values))
    if vector.type == TEXT:
        yield from map(_string, vector.values)
    elif vector.type == LIST:
        for item in vector.values:
            yield from _serialised(item)
    else:
        yield np.asarray(vector.values).astype(_NUMBERS[vector.type]).tobytes()
    for name, value in vector.attributes.items():
        yield struct.pack(">ii", PAIRS | 1 << 10, SYMBOL) + _string(name)
        yield from _serialised(value)
    if vector.attributes:
        yield struct.pack(">i", NULL)


def _string(text: str | None) -> bytes:
    if text is None:
        return struct.pack(">ii", STRING, -1)
    content = text.encode()
    return struct.pack(">ii", STRING | _UTF8 << 12, len(content)) + content
