import gc

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True, scope="module")
def quick_garbage_collection():
    """regress collects garbage before it loads a model. Going through all that is imported would take 0.3 s."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, with its own cache and outside any CI."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGRESS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a model of `tests.clocked` works, so costs are exact and no test is timed."""
    from tests import clocked

    monkeypatch.setattr(clocked, "CLOCK", clocked.Clock())
    monkeypatch.setattr("regress.running.costs.time", clocked.CLOCK)
    return clocked.CLOCK


@pytest.fixture
def cli(capsys):
    """Runs `regress` in this process. Gives the exit code and all that it printed."""
    from regress.cli import run

    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        printed = "".join(capsys.readouterr())
        assert "Traceback" not in printed
        return code, printed

    return invoke
