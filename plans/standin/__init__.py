"""A deterministic worker for the shipped plans: `python -m hornwork.plans.standin PROMPT`.

It stands in for a model, to show and test the plans. It measures source; it does not understand it.
"""
