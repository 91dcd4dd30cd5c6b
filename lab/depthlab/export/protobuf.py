"""Writing Protocol Buffers, as far as ONNX needs it.

The onnx package would add megabytes to the page for this: see docs/models.md.
"""

from collections.abc import Mapping

VARINT, LENGTH_DELIMITED = 0, 2

Value = int | str | bytes


def message(fields: Mapping[int, Value | list[int] | list[str] | list[bytes]]) -> bytes:
    """Fields by number. A list is a repeated field; a nested message is its bytes."""
    parts = []
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3 | VARINT), _varint(value)]
            else:
                content = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | LENGTH_DELIMITED), _varint(len(content)), content]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    """Seven bits a byte, lowest first. For values that are not negative."""
    septets = [value >> shift & 0x7F for shift in range(0, max(1, value.bit_length()), 7)]
    return bytes([*(septet | 0x80 for septet in septets[:-1]), septets[-1]])
