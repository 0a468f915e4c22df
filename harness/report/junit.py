"""JUnit XML: a test for each model that had to be scored, and one for each check."""

from collections import Counter
from collections.abc import Iterable
from xml.etree import ElementTree

from harness.core.results import Check, Run
from harness.findings import Finding
from harness.report.grids import finding_line
from harness.support.escaping import printable

COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def _errors(findings: Iterable[Finding]) -> list[str]:
    return [finding_line("", found) for found in findings if found.severity == "error"]


def _problem(check: Check) -> tuple[str, list[str]]:
    """The element for a check that did not pass, and its lines."""
    if check.passed:
        return "", []
    if check.waiver:
        return "skipped", [f"{check.verdict} ({check.waiver}): {check.message}"]
    return ("failure", [check.message]) if check.verdict == "failed" else ("error", [f"not compared: {check.message}"])


def junit_xml(run: Run) -> bytes:
    root = ElementTree.Element("testsuites", name=printable(run.label or "harness"))
    suite = ElementTree.SubElement(root, "testsuite", name="harness", timestamp=(run.time or "")[:19])
    uses: Counter[tuple[str, str]] = Counter()

    def case(group: str, name: str, kind: str, problems: list[str]) -> None:
        group, name = printable(group), printable(name)
        while uses[group, name]:  # GitLab would drop a second case of the same name.
            uses[group, name] += 1
            name = f"{name} ({uses[group, name]})"
        uses[group, name] = 1
        element = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        if problems:
            problem = ElementTree.SubElement(element, kind, message=printable(problems[0]))
            problem.text = "\n".join(map(printable, problems))

    if problems := _errors(run.run_findings):
        case("harness", "run", "error", problems)
    for board, entry in run.entries():
        problems = _errors([*board.findings, *entry.card.findings])
        case(f"{board.dataset}.{board.protocol_label}", f"{entry.name}: scored", "error", problems)
    for check in run.checks:
        case(f"{check.dataset}.{check.protocol}", f"{check.model}: {check.kind} {check.name}", *_problem(check))
    for element in (root, suite):
        element.set("tests", str(len(uses)))
        element.attrib |= {name: str(len(suite.findall(f"testcase/{kind}"))) for name, kind in COUNTS.items()}
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)
