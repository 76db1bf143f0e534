"""Writes small Stata, SPSS and SAS files through ReadStat's own writer."""

import ctypes
import ctypes.util
from ctypes import c_char_p, c_double, c_int, c_long, c_size_t, c_ssize_t, c_void_p
from typing import Any, Optional, Union

STRING, INT32, DOUBLE = 0, 3, 5
ARGUMENT_TYPES: dict[type, Any] = {bytes: c_char_p, float: c_double, int: c_long}
Cell = Union[float, str, None]

library = ctypes.CDLL(ctypes.util.find_library("readstat"))


def call(name: str, *arguments: Any, result: Any = c_int) -> Any:
    function = getattr(library, "readstat_" + name)
    function.restype = result
    typed = [ARGUMENT_TYPES[type(a)](a) if type(a) in ARGUMENT_TYPES else a for a in arguments]
    return function(*typed)


def create(name: str, *arguments: Any) -> c_void_p:
    return c_void_p(call(name, *arguments, result=c_void_p))


def attach_labels(writer: c_void_p, variable: c_void_p, kind: str, labels: dict[int, str]) -> None:
    label_set = create("add_label_set", writer, INT32 if kind == "dta" else DOUBLE, b"labels")
    for code, label in labels.items():
        if kind == "dta":
            call("label_int32_value", label_set, code, label.encode())
        else:
            call("label_double_value", label_set, float(code), label.encode())
    call("variable_set_label_set", variable, label_set)


def write(
    kind: str,
    columns: dict[str, list[Cell]],
    labels: Optional[dict[str, dict[int, str]]] = None,
    missing: Optional[dict[str, float]] = None,
    display: Optional[str] = None,
) -> bytes:
    """`kind` is dta, sav, sas7bdat or xport. Only one column may have labels."""
    pieces = []

    def collect(address: int, size: int, _: int) -> int:
        pieces.append(ctypes.string_at(address, size))
        return size

    sink = ctypes.CFUNCTYPE(c_ssize_t, c_void_p, c_size_t, c_void_p)(collect)
    writer = create("writer_init")
    call("set_data_writer", writer, sink)
    variables = []
    for name, cells in columns.items():
        is_text = isinstance(cells[0], str)
        variable = create("add_variable", writer, name.encode(), STRING if is_text else DOUBLE, 8)
        variables.append(variable)
        if display:
            call("variable_set_format", variable, display.encode())
        if labels and name in labels:
            attach_labels(writer, variable, kind, labels[name])
        if missing and name in missing:
            call("variable_add_missing_double_value", variable, float(missing[name]))
    rows = list(zip(*columns.values()))
    errors = [call("begin_writing_" + kind, writer, None, len(rows))]
    for row in rows:
        errors.append(call("begin_row", writer))
        for variable, cell in zip(variables, row):
            if cell is None:
                errors.append(call("insert_missing_value", writer, variable))
            elif isinstance(cell, str):
                errors.append(call("insert_string_value", writer, variable, cell.encode()))
            else:
                errors.append(call("insert_double_value", writer, variable, float(cell)))
        errors.append(call("end_row", writer))
    errors.append(call("end_writing", writer))
    call("writer_free", writer)
    if any(errors):
        raise RuntimeError(f"ReadStat could not write the file: {errors}")
    return b"".join(pieces)
