"""The interactive explorer of a replay. The kernel holds the data and draws each part."""
