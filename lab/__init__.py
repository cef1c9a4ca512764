"""Replay Lab: are the old wins still green, and the old failures blocked?"""
