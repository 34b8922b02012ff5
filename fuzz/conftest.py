from tests.conftest import isolated  # noqa: F401
