"""Replay Lab: if we change this model, are the old wins still green and the old failures blocked?

`__init__.pyi` lists the public names. Each is imported on first use, which keeps `import lab` and
`lab --help` quick.
"""

import sys
from types import ModuleType

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Lab(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the package `lab.distill` would put it in place of the function of that name.
        if not (name == "distill" and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Lab
