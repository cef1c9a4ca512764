"""Replay Lab: if we change this model, are the old wins still green and the old failures blocked?

`__init__.pyi` lists the public names. Each is imported on first use, which keeps `import lab` and
`lab --help` quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
