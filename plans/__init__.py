"""The plans that ship with Hornwork, one a folder."""
