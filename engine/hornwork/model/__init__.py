"""Data with no I/O: enums, identifiers, the plan, records and results."""
