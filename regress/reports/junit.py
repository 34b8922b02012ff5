"""`junit.xml`: each rule is a test, and it fails exactly when it blocks. Each candidate is a suite of them."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns, Ranking
from regress.gate.result import Result
from regress.gate.wording import outcome_text, status_text
from regress.reports.escaping import visible


def junit_xml(run: Run | RankedRuns) -> str:
    record = run.result
    judged = {one.name: one.result for one in record.candidates} if isinstance(record, Ranking) else {"": record}
    root = Element("testsuites", _totals(*judged.values()), name="regress")
    root.extend([_suite(result, visible(candidate)) for candidate, result in judged.items()])
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(*results: Result) -> dict[str, str]:
    rules = [rule for result in results for rule in result.rules]
    return {"tests": str(len(rules)), "failures": str(sum(rule.blocks for rule in rules)), "errors": "0"}


def _suite(result: Result, candidate: str) -> Element:
    title = f"regress {result.task} {candidate}".rstrip()
    suite = Element("testsuite", _totals(result), name=title, skipped="0", time="0")
    suite.set("timestamp", result.created.strftime("%Y-%m-%dT%H:%M:%S"))
    if result.notices:
        properties = SubElement(suite, "properties")
        for notice in result.notices:
            SubElement(properties, "property", name="notice", value=visible(notice))
    for outcome in result.rules:
        # Some readers keep one test of each name, whatever its suite.
        name = f"{candidate}: {visible(outcome.name)}" if candidate else visible(outcome.name)
        case = SubElement(suite, "testcase", name=name, classname=f"regress.{result.task}", time="0")
        message = visible(outcome_text(outcome))
        if outcome.blocks:
            # Some readers show the attribute, and others the body.
            SubElement(case, "failure", message=message, type=outcome.status).text = message
        else:
            SubElement(case, "system-out").text = f"{status_text(outcome)}: {message}"
    return suite
