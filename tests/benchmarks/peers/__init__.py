"""Replay beside its peers, in one run on one core. `__main__` is the command."""
