import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def _fail_a_skip(report):
    """CI has the data, PsychoPy and a browser. Only the face models' hub may refuse it."""
    excused = hasattr(report, "wasxfail") or report.nodeid.endswith("::test_the_default_models")
    if os.environ.get("CI") == "true" and report.skipped and not excused:
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_a_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_a_skip((yield))
