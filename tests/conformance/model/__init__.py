"""The engine's behaviour in plain Python, written from the requirements and the manual.

It shares nothing with the engine or its rule files. Keep it so: agreement is evidence only while
the two are independent. A snapshot of a run is read in layers, each using those before it:
`members`, `keys`, `approval`, `holding`, `schedule`. `run` has the commands that add records.
"""
