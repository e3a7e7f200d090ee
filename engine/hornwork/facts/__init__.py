"""Run state as base relations for the rules."""
