export const ROWS_PY = String.raw`
# Turns JUnit reports into rows, one for each test, and says which of them count.

Row = namedtuple("Row", "branch name status")
Branch = namedtuple("Branch", "name tests ignored")


class NoScore(Exception):
    """Something failed that is not the submission's fault, so no reward may be written."""


def active_branches(tests_json):
    with open(tests_json, "rb") as file:
        branches = json.load(file).get("branches") or {}
    return [
        Branch(name, about.get("tests") or [], {entry["name"] for entry in about.get("ignored_tests") or []})
        for name, about in branches.items()
        if not about.get("ignored")
    ]


def not_run(branch, names):
    return [Row(branch.name, name, "not_run") for name in names]


def counted(branches, rows):
    ignored = {branch.name: branch.ignored for branch in branches}
    return [row for row in rows if row.name not in ignored[row.branch]]


class Report:
    """One attempt's results.xml. A broken one has no crashes and no cases, and is an error only if it is kept."""

    def __init__(self, text):
        try:
            self.root = ElementTree.fromstring(text)
            self.problem = None
        except ElementTree.ParseError as error:
            self.root = ElementTree.Element("testsuites")
            self.problem = error
        if self.root.tag not in ("testsuites", "testsuite"):
            self.problem = f"its root is <{self.root.tag}>"
        cases = list(self.root.iter("testcase"))
        self.crashes = sum(map(lost_its_worker, cases))
        self.finished = len(cases) - self.crashes

    def rows(self, branch):
        if self.problem:
            raise NoScore(f"The results.xml of branch {branch.name} is not a JUnit report: {self.problem}.")
        suites = [self.root] if self.root.tag == "testsuite" else self.root.findall("testsuite")
        cases = [case for suite in suites for case in cases_of(suite)]
        rows = [Row(branch.name, name_of(case), status_of(case)) for case in cases if name_of(case)]
        accounted = branch.ignored.union(row.name for row in rows)
        return rows + not_run(branch, [name for name in branch.tests if name not in accounted])


def cases_of(suite):
    yield from suite.findall("testcase")
    for inner in suite.findall("testsuite"):
        yield from cases_of(inner)


def name_of(case):
    group, name = case.get("classname"), case.get("name")
    return f"{group}.{name}" if group else name


def status_of(case):
    outcomes = {part.tag for part in case.iter()} & {"skipped", "failure", "error"}
    return "system_error" if len(outcomes) > 1 else next(iter(outcomes), "passed")


def lost_its_worker(case):
    texts = [f"{part.get('message', '')} {part.text or ''}" for part in case if part.tag in ("error", "failure")]
    return any("worker '" in text and "crashed" in text for text in texts)


def write_junit(rows, path):
    suite = ElementTree.Element("testsuite", name="programbench", tests=str(len(rows)))
    for row in rows:
        case = ElementTree.SubElement(suite, "testcase", classname=row.branch, name=row.name)
        if row.status != "passed":
            ElementTree.SubElement(case, "skipped" if row.status == "skipped" else "failure", message=row.status)
    ElementTree.ElementTree(suite).write(path, encoding="utf-8")
`;
