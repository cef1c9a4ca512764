"""Follows a page as its reader would, in the working directory."""

import ast
import doctest
import importlib.util
import re
import shlex
import shutil

import papermill

from tests.docs import signatures

# What calls an LLM, reads traces that only its reader has, or serves until it is stopped; and the
# demo, which is long and has a test of its own.
_NEEDS_MORE = re.compile(r"--model |openai/|import_experiment|^lab (import tau|ui|notebook|demo)\b")
_BENCHMARK = re.compile(r"python -m (tests\.benchmarks[.\w]*)")


class Reader:
    def __init__(self, cli, names):
        self.cli, self.names = cli, names
        self.code, self.out = 0, ""
        self.placeholders = {}
        """Words such as `ID`, each with a function that gives what the reader would type."""
        self._unmade = {}
        """The class of each Python name that only a model could give a value."""

    def follow(self, block):
        try:
            {"sh": self.shell, "console": self.console, "python": self.python}[block.language](
                block.text
            )
        except Exception as error:
            error.add_note(f"in the example at {block.place}")
            raise

    def shell(self, text):
        """Each command exits 0, or as its comment says."""
        is_runnable = True
        for line in _lines(text):
            is_runnable = is_runnable and not _NEEDS_MORE.search(line)
            if benchmark := _BENCHMARK.search(line):
                assert importlib.util.find_spec(benchmark[1]), line
            elif is_runnable:
                self.type(line)
                expected = re.search(r"#.*exits (\d)", line)
                assert self.code == int(expected[1] if expected else 0), f"{line}\n{self.out}"
            elif line.startswith("lab "):
                signatures.parse_command(shlex.split(line, comments=True))

    def console(self, text):
        """Each command prints what follows it, where `...` stands for anything."""
        for exchange in re.split(r"(?m)^\$ ", text.replace("\\\n", ""))[1:]:
            line, _, shown = exchange.partition("\n")
            self.type(line)
            assert doctest.OutputChecker().check_output(shown, self.out, doctest.ELLIPSIS), (
                f"{line} printed\n{self.out}"
            )
            assert self.code != 2 or shown.startswith("error:"), self.out

    def type(self, line):
        words = shlex.split(line, comments=True)
        match [self.placeholders[w]() if w in self.placeholders else w for w in words]:
            case ["lab", *arguments]:
                done = self.cli(*arguments)
                self.code, self.out = done.code, done.out + done.err
            case ["echo", "$?"]:
                self.code, self.out = 0, f"{self.code}\n"
            case ["cp", "-r", source, target]:
                shutil.copytree(source, target)
            case ["papermill", notebook, _, *parameters]:
                # A kernel takes seconds, and the report's own tests start one on this notebook.
                assert set(parameters[::3]) == {"-p"}
                assert set(parameters[1::3]) <= set(papermill.inspect_notebook(notebook))
            case _:
                raise AssertionError(f"these tests cannot run `{line}`")

    def python(self, text):
        for statement in ast.parse(text).body:
            nodes = list(ast.walk(statement))
            unmade = {node.id for node in nodes if isinstance(node, ast.Name)} & set(self._unmade)
            if unmade or _NEEDS_MORE.search(ast.unparse(statement)):
                self._check(statement, nodes)
                continue
            exec(compile(ast.Module([statement], []), "<example>", "exec"), self.names)
            if isinstance(statement, ast.FunctionDef) and statement.name.startswith("test_"):
                self.names[statement.name]()

    def _check(self, statement, nodes):
        signatures.bind_calls(statement)
        for node in nodes:
            if isinstance(node, ast.Attribute) and (
                kind := self._unmade.get(ast.unparse(node.value))
            ):
                assert signatures.has_attribute(kind, node.attr), ast.unparse(node)
        if isinstance(statement, ast.Assign):
            self._unmade[statement.targets[0].id] = signatures.returned_by(statement.value)


def _lines(text):
    return [line for line in text.replace("\\\n", "").splitlines() if line.strip()]
