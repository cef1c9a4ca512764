"""FEEL's built-in functions, a module to a family. Importing a family registers it."""

from lab.feel.builtins import contexts, conversions, dates, lists, numeric, ranges, strings
from lab.feel.builtins.registry import BUILTINS, Builtin, Signature

__all__ = [
    "BUILTINS",
    "Builtin",
    "Signature",
    "contexts",
    "conversions",
    "dates",
    "lists",
    "numeric",
    "ranges",
    "strings",
]
