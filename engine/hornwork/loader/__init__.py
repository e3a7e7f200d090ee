"""Parses a plan and its type from YAML into a `Plan`, or raises diagnostics with file and line."""
