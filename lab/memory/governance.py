"""Governance at record time: credentials are masked, and sensitive fields get pseudonyms."""

MASK = "⟦masked⟧"
"""Stands where a credential stood, alone or inside a longer text."""
PSEUDONYM_PREFIX = "⟦pseudonym:"
"""A pseudonym is this, 24 hexadecimal digits and `⟧`. It too can stand inside a longer text."""
