"""Generated histories, run against the engine and against a plain-Python model of it."""
