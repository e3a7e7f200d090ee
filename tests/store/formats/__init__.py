"""Archived runs, one or more for each store format. Every later release must open them whole."""
