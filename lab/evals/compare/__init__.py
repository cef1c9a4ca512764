"""Compares versions of an activity, or recorded tasks, side by side."""
