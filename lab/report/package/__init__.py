"""The evidence package of a gate: an executed notebook, a page, JUnit XML and a summary."""
