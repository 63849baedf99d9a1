import pytest

from tests.media.fakes import ColourRuntime
from tests.report.fixtures import (  # noqa: F401
    browser,
    histogram,
    model,
    page,
    ranker,
    several,
    votes,
)


@pytest.fixture
def failing_on_blue(monkeypatch):
    def vector(runtime, pixels, real=ColourRuntime.vector):
        if (found := real(runtime, pixels))[:3].argmax() == 2:
            raise RuntimeError("too blue")
        return found

    monkeypatch.setattr(ColourRuntime, "vector", vector)
