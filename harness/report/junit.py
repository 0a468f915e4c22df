"""JUnit XML: a test for each model that had to be scored, and one for each check."""

from collections.abc import Iterable
from xml.etree import ElementTree

from harness.core.results import Run
from harness.findings import Finding
from harness.report.grids import finding_line
from harness.support.escaping import printable


def junit_xml(run: Run) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="harness")

    def case(group: str, name: str, kind: str, problems: list[str]) -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=printable(group), name=printable(name))
        if problems:
            problem = ElementTree.SubElement(element, kind, message=printable(problems[0]))
            problem.text = "\n".join(map(printable, problems))

    def errors(findings: Iterable[Finding]) -> list[str]:
        return [finding_line("", found) for found in findings if found.severity == "error"]

    if problems := errors(run.run_findings):
        case("harness", "run", "error", problems)
    for board, entry in run.entries():
        problems = errors([*board.findings, *entry.card.findings])
        case(f"{board.dataset}.{board.protocol_label}", f"{entry.name}: scored", "error", problems)
    for check in run.checks:
        problems = [] if check.passed else [check.message]
        case(f"{check.dataset}.{check.protocol}", f"{check.model}: {check.kind} {check.name}", "failure", problems)
    for element in (root, suite):
        element.set("tests", str(len(suite)))
        element.attrib |= {f"{kind}s": str(len(suite.findall(f"*/{kind}"))) for kind in ("failure", "error")}
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)
