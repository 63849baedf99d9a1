from tests.report.fixtures import (  # noqa: F401
    browser,
    histogram,
    model,
    page,
    ranker,
    several,
    votes,
)
