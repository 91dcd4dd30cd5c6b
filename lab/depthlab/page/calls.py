"""The Python end of `python.call`. Its twin is lab/web/python/parcel.ts.

Values cross as JSON. Bytes and the page's functions travel beside it, as attachments.
"""

import asyncio
import inspect
import json
import pkgutil
import traceback
from collections.abc import Callable, Generator
from typing import Any

import msgspec
from pyodide.ffi import JsException, to_js

from depthlab.errors import LabError

BYTES = (bytes, bytearray, memoryview)
_tasks: dict[int, asyncio.Task[Any]] = {}


async def call(number: int, name: str, arguments: Any, invoke: Callable[..., Any]) -> Any:
    """The packed outcome of calling the function with this dotted name."""
    outcome: dict[str, Any]
    try:
        result = pkgutil.resolve_name(name)(*_unpack(arguments, invoke))
        if inspect.isawaitable(result):
            _tasks[number] = asyncio.ensure_future(result)
            result = await _tasks[number]
        return _pack({"result": result})
    except LabError as error:
        outcome = {"error": str(error)}
    except asyncio.CancelledError:
        outcome = {"error": "stopped on request"}
    except MemoryError:
        outcome = {"error": "the page's Python ran out of memory"}
    except Exception as error:
        outcome = {"error": f"{type(error).__name__}: {error}", "trace": traceback.format_exc()}
    finally:
        _tasks.pop(number, None)
    return _pack(outcome)


def cancel(number: int) -> None:
    if task := _tasks.get(number):
        task.cancel()


class _Reply:
    """The answer to a callback. The call is on its way whether or not this is awaited."""

    def __init__(self, promise: Any, invoke: Callable[..., Any]) -> None:
        self.promise, self.invoke = promise, invoke

    def __await__(self) -> Generator[Any, None, Any]:
        try:
            parcel = yield from asyncio.shield(self.promise).__await__()
        except JsException as error:
            raise LabError(error.message) from None
        return _unpack(parcel, self.invoke)[0]


def _unpack(parcel: Any, invoke: Callable[..., Any]) -> Any:
    def revive(value: dict[str, Any]) -> Any:
        if "$bytes" in value:
            return parcel.attachments[value["$bytes"]].to_bytes()
        if "$function" in value:
            return lambda *args: _Reply(invoke(value["$function"], _pack(args)), invoke)
        return value

    return json.loads(parcel.json, object_hook=revive)


def _pack(value: Any) -> Any:
    attachments: list[Any] = []

    def detach(node: Any) -> Any:
        if isinstance(node, BYTES):
            attachments.append(memoryview(node).cast("B"))
            return {"$bytes": len(attachments) - 1}
        if isinstance(node, dict):
            return {key: detach(each) for key, each in node.items()}
        if isinstance(node, list | tuple) and node and not isinstance(node[0], int | float):
            return [detach(each) for each in node]
        return node

    plain = msgspec.to_builtins(value, builtin_types=BYTES, enc_hook=_from_numpy)
    text = msgspec.json.encode(detach(plain)).decode()
    return to_js([text, attachments])


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} cannot be sent to the page")
    return value.tolist()
