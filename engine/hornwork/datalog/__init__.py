"""A domain-independent Datalog engine: parser, incremental evaluator and proof search."""
