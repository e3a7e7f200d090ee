"""Mutation testing of the rules: removes each rule and each condition, and expects a failure."""
