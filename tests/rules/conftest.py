"""Fixtures of the rule tests."""

import pytest

from tests.rules.admission_harness import AdmissionHarness, make_keyed_plan


@pytest.fixture
def start_admission(tmp_path):
    """Return a function that starts an `AdmissionHarness` with the given drive settings."""

    def start_harness(plan=None, **settings):
        harness = AdmissionHarness(tmp_path, plan or make_keyed_plan())
        harness.advance(max_open=0)
        harness.configure(**settings)
        return harness

    return start_harness
