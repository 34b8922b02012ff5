"""The pytest plugin. Every test run loads this file, so it imports the rest of regress only when it is used."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from regress.errors import RegressError

if TYPE_CHECKING:
    from regress.config import Config
    from regress.gate.judge import Gate, Run
    from regress.gate.result import Result

_OPTIONS = ("old", "new", "suite", "checks", "out")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("regress", "the model release gate; regress.yaml supplies whatever is left out")
    group.addoption("--regress", action="store_true", help="Add a test for each rule.")
    for name in _OPTIONS:
        group.addoption(f"--regress-{name}", metavar="PATH", help=f"As {name} is for `regress compare`.")


class Comparison:
    """The one comparison of a test session."""

    def __init__(self, pytest_config: pytest.Config) -> None:
        self._flags = {name: pytest_config.getoption(f"regress_{name}") for name in _OPTIONS}
        self._only_collects = pytest_config.getoption("collectonly")
        self._folder = pytest_config.invocation_params.dir  # a test may have moved elsewhere
        self.summary: list[str] = []

    @cached_property
    def _opened(self) -> tuple["Config", "Gate"]:
        from regress.comparison import open_comparison, open_gate
        from regress.config import load_config

        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self._folder)
            if self._only_collects:  # no run is coming to replace the last one's reports
                config = load_config(**self._flags)
                return config, open_gate(config)
            return open_comparison(**self._flags)

    @property
    def gate(self) -> "Gate":
        return self._opened[1]

    @cached_property
    def _outcome(self) -> "Run | Exception":
        from regress.comparison import run_gate
        from regress.reports.escaping import for_terminal
        from regress.reports.folder import fresh_folder, write_reports

        try:
            config, gate = self._opened
            with pytest.MonkeyPatch.context() as patch, fresh_folder(self._folder / config.out):
                patch.chdir(self._folder)
                run = run_gate(gate, config)
                write_reports(run, self._folder / config.out)
        except Exception as error:  # kept, so that a model that fails is not run again for each test
            return error
        lines = [*run.result.notices, run.result.reason, f"Report: {Path(config.out, 'report.html')}"]
        self.summary = list(map(for_terminal, lines))
        return run

    def run(self) -> "Run":
        if isinstance(self._outcome, RegressError):
            pytest.fail(f"regress could not judge: {self._outcome}", pytrace=False)
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


_COMPARISON = pytest.StashKey[Comparison]()


def _comparison(config: pytest.Config) -> Comparison:
    return config.stash.setdefault(_COMPARISON, Comparison(config))


class RuleWarning(UserWarning):
    """A rule with `severity: warn` was not kept."""


class RuleItem(pytest.Item):
    def __init__(self, *, place: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._place = place

    def runtest(self) -> None:
        from regress.gate.wording import outcome_text
        from regress.reports.escaping import for_terminal

        outcome = _comparison(self.config).run().result.rules[self._place]
        if outcome.blocks:
            pytest.fail(for_terminal(outcome_text(outcome)), pytrace=False)
        if outcome.status != "pass":
            self.warn(RuleWarning(for_terminal(outcome_text(outcome))))

    def reportinfo(self) -> tuple[str, int, str]:
        return "regress", 0, self.name


class Rules(pytest.Collector):
    def collect(self) -> Iterator[RuleItem]:
        from regress.reports.escaping import for_terminal

        try:
            checks = _comparison(self.config).gate.checks
        except RegressError as error:
            raise self.CollectError(f"regress could not judge: {error}") from None
        for place, check in enumerate(checks):
            yield RuleItem.from_parent(self, name=for_terminal(check.name), place=place)


@pytest.hookimpl(tryfirst=True)  # before `-k` selects
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if session.config.getoption("regress"):
        items.extend(session.genitems(Rules.from_parent(session, name="regress", nodeid="regress")))


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    """Rules that pass print nothing, which would hide a notice such as that both models are the same file."""
    if lines := _comparison(config).summary:
        terminalreporter.section("regress")
        terminalreporter.line("\n".join(lines))


@pytest.fixture(scope="session")
def regress_run(pytestconfig: pytest.Config) -> "Run":
    """The comparison with its examples: `regress_run.broken(metric)` gives the ids of those that flipped."""
    return _comparison(pytestconfig).run()


@pytest.fixture(scope="session")
def regress_result(regress_run: "Run") -> "Result":
    """The comparison's result, as in `result.json`."""
    return regress_run.result
