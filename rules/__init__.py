"""The rule files: one a requirement, evaluated by pyDatalog."""
