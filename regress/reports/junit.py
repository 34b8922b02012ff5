"""`junit.xml`: each rule is a test, and it fails exactly when it blocks."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from regress.gate.judge import Run
from regress.gate.wording import outcome_text, status_text
from regress.reports.escaping import visible


def junit_xml(run: Run) -> str:
    result = run.result
    totals = {
        "tests": str(len(result.rules)),
        "failures": str(sum(rule.blocks for rule in result.rules)),
        "errors": "0",
    }
    root = Element("testsuites", totals, name="regress")
    suite = SubElement(root, "testsuite", totals, name=f"regress {result.task}", skipped="0", time="0")
    suite.set("timestamp", result.created.strftime("%Y-%m-%dT%H:%M:%S"))
    if result.notices:
        properties = SubElement(suite, "properties")
        for notice in result.notices:
            SubElement(properties, "property", name="notice", value=visible(notice))
    for outcome in result.rules:
        case = SubElement(suite, "testcase", name=visible(outcome.name), classname=f"regress.{result.task}", time="0")
        message = visible(outcome_text(outcome))
        if outcome.blocks:
            # Some readers show the attribute, and others the body.
            SubElement(case, "failure", message=message, type=outcome.status).text = message
        else:
            SubElement(case, "system-out").text = f"{status_text(outcome)}: {message}"
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
