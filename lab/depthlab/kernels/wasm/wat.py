"""Writing WebAssembly text as Python expressions and loops.

Python's own `for` over a list unrolls. A `for` over `Function.range` or `Function.set_bits`
runs its body once, to emit a loop.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

Type = Literal["i32", "i64", "f32", "v128"]


def _operator(integer: str, real: str = "") -> Callable[["Value", "Value | int"], "Value"]:
    def apply(left: "Value", right: "Value | int") -> "Value":
        if left.type == "v128":
            name = f"f32x4.{real}" if real else f"v128.{integer}"
        else:
            name = f"{left.type}.{real if left.type == 'f32' else integer}"
        return op(name, left.type, left, const(right, left.type))

    return apply


@dataclass(frozen=True)
class Value:
    """An expression. Arithmetic on a v128 treats it as four float32s."""

    text: str
    type: Type

    __add__ = _operator("add", "add")
    __sub__ = _operator("sub", "sub")
    __mul__ = _operator("mul", "mul")
    __and__ = _operator("and")
    __or__ = _operator("or")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("shr_u")

    def __lt__(self, other: "Value | int") -> "Value":
        return op("i32.lt_u", "i32", self, const(other))


def op(name: str, result: Type, *operands: Value) -> Value:
    return Value(f"({' '.join([name, *(operand.text for operand in operands)])})", result)


def vector(name: str, *operands: Value) -> Value:
    return op(name, "v128", *operands)


def const(value: Value | float, kind: Type = "i32") -> Value:
    if isinstance(value, Value):
        return value
    literal = f"f32x4 {value} {value} {value} {value}" if kind == "v128" else value
    return Value(f"({kind}.const {literal})", kind)


def lanes(*integers: int) -> Value:
    return Value(f"(v128.const i32x4 {' '.join(map(str, integers))})", "v128")


def splat(value: Value | int) -> Value:
    value = const(value)
    return vector(f"{value.type}x4.splat", value)


def load(kind: Type, address: Value, offset: int = 0) -> Value:
    return op(f"{kind}.load offset={offset}", kind, address)


def shuffle(a: Value, b: Value, *order: int) -> Value:
    """Pick four 32-bit lanes from the eight of a and b."""
    indices = " ".join(str(4 * lane + byte) for lane in order for byte in range(4))
    return vector(f"i8x16.shuffle {indices}", a, b)


def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    return op("select", if_true.type, if_true, if_false, condition)


def minimum(a: Value, b: Value | int) -> Value:
    return select(a < b, a, const(b))


class Function:
    """An exported function, whose parameters are all i32."""

    def __init__(self, name: str, parameters: int, relaxed: bool) -> None:
        self._name, self._relaxed = name, relaxed
        self._locals: list[Type] = []
        self._body: list[str] = []
        self.parameters = [Value(f"(local.get {index})", "i32") for index in range(parameters)]

    def text(self) -> str:
        signature = f'(export "{self._name}") (param {"i32 " * len(self.parameters)})'
        return "\n".join([f"(func {signature} (local {' '.join(self._locals)})", *self._body, ")"])

    def let(self, value: Value | int) -> Value:
        """Compute a value here, into a variable that `set` can change."""
        value = const(value)
        variable = Value(f"(local.get {len(self.parameters) + len(self._locals)})", value.type)
        self._locals.append(value.type)
        self.set(variable, value)
        return variable

    def set(self, variable: Value, value: Value) -> None:
        self._body.append(f"{variable.text[:-1].replace('local.get', 'local.set')} {value.text})")

    def store(self, address: Value, value: Value, offset: int = 0, bits: str = "") -> None:
        self._body.append(f"({value.type}.store{bits} offset={offset} {address.text} {value.text})")

    def multiply_add(self, a: Value, b: Value, c: Value) -> Value:
        return vector("f32x4.relaxed_madd", a, b, c) if self._relaxed else a * b + c

    @contextlib.contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        self._body.append(f"(if {condition.text} (then")
        yield
        self._body.append("))")

    def either(self, condition: Value) -> Iterator[bool]:
        """Runs its body twice, to emit both arms of an if."""
        self._body.append(f"(if {condition.text} (then")
        yield True
        self._body.append(") (else")
        yield False
        self._body.append("))")

    @contextlib.contextmanager
    def repeat_while(self, condition: Value) -> Iterator[None]:
        with self.when(condition):
            self._body.append("(loop")
            yield
            self._body.append(f"(br_if 0 {condition.text}))")

    def range(self, start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
        index, end = self.let(start), self.let(stop)
        with self.repeat_while(index < end):
            yield index
            self.set(index, index + step)

    def set_bits(self, mask: Value) -> Iterator[Value]:
        """The positions of the ones in an i64, from the lowest."""
        left = self.let(mask)
        with self.repeat_while(op("i64.ne", "i32", left, const(0, "i64"))):
            yield self.let(op("i32.wrap_i64", "i32", op("i64.ctz", "i64", left)))
            self.set(left, left & (left - 1))
