"""Task memory: entries, governance and the dataset store."""

from lab.memory.columns import Row
from lab.memory.dataset import Dataset
from lab.memory.entry import Entry, Envelope, Governance

__all__ = ["Dataset", "Entry", "Envelope", "Governance", "Row"]
