"""What an import or a labelling did, and how that reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lab.memory import Dataset
from lab.memory.intake import Appended
from lab.text import counted

_SHOWN = 5


@dataclass(frozen=True)
class Summary:
    dataset: Dataset
    """At the version that holds what was added."""
    added: Appended
    files: int | None = None
    """How many were read. None for a labelling."""
    passed_over: Mapping[str, int] = field(default_factory=dict)
    """How many of what, with the reason."""
    notes: tuple[str, ...] = ()
    unknown_labels: tuple[str, ...] = ()
    """The tasks that the label file names and that were not found."""
    undecided: int = 0
    """Tasks left without a label, because a rule depends on what they do not show."""
    doubt: str | None = None

    def __str__(self) -> str:
        added, where = self.added, f"{self.dataset.path} (version {self.dataset.version})"
        wins, failures = (counted(added.signals[label], label) for label in ("win", "failure"))
        if self.files is None:
            return "\n".join([f"Labelled {wins} and {failures} in {where}.", *self._remarks()])
        read = f" from {counted(self.files, 'file')}" if self.files else ""
        size = f"  {counted(added.steps, 'step')} in {counted(added.entries, 'entry', 'entries')}"
        labelled = f", with labels for {wins} and {failures}" if added.signals else ""
        head = f"Added {counted(added.tasks, 'task')}{read} to {where}."
        return "\n".join([head, size + labelled, *self._remarks()])

    __repr__ = __str__

    def _remarks(self) -> Iterable[str]:
        added = self.added
        if added.masked:
            entries = counted(added.masked, "entry", "entries")
            yield f"  {entries} with a masked credential or a pseudonym"
        if added.known_tasks:
            yield f"Already there, and not added again: {counted(added.known_tasks, 'task')}"
        if added.renamed:
            pairs = (f"{old} as {new}" for new, old in added.renamed.items())
            tasks = counted(len(added.renamed), "task")
            yield f"Kept under a new id, as other content has theirs: {tasks} ({_some(pairs)})"
        if self.unknown_labels:
            labels = counted(len(self.unknown_labels), "label")
            yield f"Not applied: {labels} for unknown tasks ({_some(self.unknown_labels)})"
        if self.undecided:
            yield f"Undecided, so not labelled: {counted(self.undecided, 'task')} ({self.doubt})"
        if self.passed_over:
            yield "Passed over:"
            yield from (f"  {n:>7,}  {what}" for what, n in self.passed_over.items())
        yield from (f"Note: {note}" for note in self.notes)


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_SHOWN]) + (", …" if len(listed) > _SHOWN else "")
