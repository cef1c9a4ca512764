"""The faults that DMN adds to the lab's family."""

from lab.errors import ModelError, Place


class DecisionError(ModelError):
    """A model loaded, but has no sound answer for these inputs, as when UNIQUE matches twice."""


class JavaRefused(ModelError):
    """A function's body is a Java method, which the lab never runs."""


def external_fault(kind: str, context: str, place: Place) -> ModelError:
    fault = JavaRefused if kind == "Java" else ModelError
    return fault(f"the {kind} function in {context} cannot be run", place, "write it in FEEL")
