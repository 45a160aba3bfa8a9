"""Arithmetic and conditions that users write as text, evaluated without running any code."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from statediag.support.errors import InputError, unknown

_LONGEST = 1000
_LARGEST_POWER = 1e100


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and abs(float(base) ** exponent) > _LARGEST_POWER:
        raise OverflowError("the power is too large")
    return base**exponent


def _contains(part: Any, whole: Any) -> Any:
    return np.array([part in text for text in whole]) if np.ndim(whole) else part in whole


_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.USub: operator.neg,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: _contains,
    ast.NotIn: lambda part, whole: np.logical_not(_contains(part, whole)),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": abs, "max": max, "min": min, "round": round}


def calculate(text: str, names: Mapping[str, Any], *, kind: str, place: str) -> Any:
    """The value of `text`, in which each name (of a `kind`) is a value or an array of values."""
    try:
        with np.errstate(all="ignore"):
            return _value(_parsed(text.strip()), names, kind, place)
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(
            f"{place}: cannot read {text[:80]!r}. Use {kind} names, numbers, quoted text, "
            "+ - * / // % **, comparisons, in, and, or, not."
        ) from error
    except (ArithmeticError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{place}: cannot work out {text!r}: {error}. Correct it.") from error


@lru_cache(maxsize=256)
def _parsed(text: str) -> ast.expr:
    if len(text) > _LONGEST:
        raise SyntaxError
    return ast.parse(text, mode="eval").body


def _value(node: ast.expr, names: Mapping[str, Any], kind: str, place: str) -> Any:
    def of(part: ast.expr) -> Any:
        return _value(part, names, kind, place)

    match node:
        case ast.Constant(value=int() | float() | str() as constant):
            return constant
        case ast.Name(id=name):
            if name not in names:
                raise unknown(kind, name, names, place)
            return names[name]
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            operands = of(left), of(right)
            if any(np.asarray(operand).dtype.kind in "UO" for operand in operands):
                raise TypeError("arithmetic needs numbers")
            return _ARITHMETIC[type(op)](*operands)
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](of(operand))
        case ast.BoolOp(op, parts):
            return reduce(_OPERATORS[type(op)], map(of, parts))
        case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
            sides = [of(side) for side in (left, *others)]
            tests = (_OPERATORS[type(op)](*sides[at : at + 2]) for at, op in enumerate(ops))
            return reduce(np.logical_and, tests)
        case ast.IfExp(test, chosen, otherwise):
            return of(chosen if of(test) else otherwise)
        case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*map(of, arguments))
    raise SyntaxError


def names_in(text: str) -> set[str]:
    """The names in a text that `calculate` has accepted."""
    return {node.id for node in ast.walk(_parsed(text.strip())) if isinstance(node, ast.Name)}
