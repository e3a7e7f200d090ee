"""Asks the rules what to do, does it, and records it."""
