"""A tree to a Python function.

`program` holds the function being written. `paths`, `logic`, `loops` and `functions` each write
one family of nodes, and `nodes` chooses among them. The code they write calls `runtime`.
"""

from lab.feel.compiler.nodes import compile_tests, compile_tree, constant

__all__ = ["compile_tests", "compile_tree", "constant"]
