from tests.report.fixtures import browser, model, page, ranker, votes  # noqa: F401
