"""Task memory: entries, governance and the dataset store."""
