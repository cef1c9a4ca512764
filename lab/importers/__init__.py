"""Turns foreign traces and event logs into entries."""
