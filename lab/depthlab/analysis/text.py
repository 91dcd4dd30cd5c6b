"""An analysis as a sequence of blocks, and those as plain text or Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from depthlab.analysis.figures import Chart, Table
from depthlab.analysis.model import Analysis, CohortAnalysis, Problem

MAX_LISTED_RUNS = 3


@dataclass
class Section:
    """The order and wording that the terminal, Markdown and HTML share."""

    title: str
    description: str
    sentences: list[str]
    tables: list[Table]
    charts: list[Chart]
    notes: list[str]


def sections(analysis: Analysis) -> Iterator[Section]:
    main = _section(analysis.title or "Study", analysis)
    main.notes += analysis.notes
    if not analysis.complete:
        main.sentences.insert(0, "These results are incomplete: see “Runs not compared”.")
    yield main
    for name, cohort in analysis.cohorts.items():
        title = name.capitalize() if name in ("pilot", "tuning") else f"Cohort: {name}"
        yield _section(title, cohort)
    if analysis.problems:
        yield Section("Runs not compared", "", problem_lines(analysis.problems), [], [], [])
    if analysis.provenance:
        yield Section("Where it ran", "", analysis.provenance, [], [], [])


def problem_lines(problems: list[Problem]) -> list[str]:
    """Names every run that leaves the study incomplete, and the first few of the others."""
    groups: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: not problem.required):
        reason = problem.reason
        if problem.kind == "diverged" and not problem.required:
            reason = "an outcome that the study allows for"
        groups[problem.required, problem.kind.replace("-", " "), reason].append(problem.run)
    lines = []
    for (required, kind, reason), runs in groups.items():
        if not required and len(runs) > MAX_LISTED_RUNS + 1:
            runs = [*runs[:MAX_LISTED_RUNS], f"and {len(runs) - MAX_LISTED_RUNS} more"]
        lines.append(f"{kind} ({reason}): {', '.join(runs)}")
    return lines


def _section(title: str, cohort: CohortAnalysis) -> Section:
    notes = [f"{arm}: {note}" for arm, each in cohort.comparisons.items() for note in each.notes]
    sentences = [finding.text for finding in cohort.findings]
    return Section(title, cohort.description, sentences, cohort.tables, cohort.charts, notes)


def printable(text: str) -> str:
    """Records carry users' text, in which a control character could drive a terminal."""
    return re.sub(r"[\0-\x1f\x7f-\x9f]", "\ufffd", text)


def plain_text(analysis: Analysis) -> str:
    lines: list[str] = []
    for section in sections(analysis):
        lines += [section.title, "=" * len(section.title)]
        lines += [section.description] if section.description else []
        lines += (
            ["", *(f"- {each}" for each in section.sentences), ""] if section.sentences else [""]
        )
        for table in section.tables:
            lines += [*table_lines(table), ""]
        lines += [*section.notes, ""] if section.notes else []
    return "\n".join(map(printable, lines)).rstrip()


def table_lines(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=True)]
    lines = [table.title]
    for first, *rest in [table.columns, ["-" * width for width in widths], *table.rows]:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        lines.append("  ".join(cells).rstrip())
    return lines


def markdown(analysis: Analysis) -> str:
    blocks = []
    for index, section in enumerate(sections(analysis)):
        blocks.append(f"{'##' if index else '#'} {_escape(section.title)}")
        blocks.append(_escape(section.description))
        blocks.append("\n".join(f"- {_escape(sentence)}" for sentence in section.sentences))
        for table in section.tables:
            head, *rows = ([_escape(cell) for cell in row] for row in [table.columns, *table.rows])
            rule = ["---", *["---:"] * (len(head) - 1)]
            blocks.append(f"**{_escape(table.title)}**")
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *rows]))
        blocks += map(_escape, section.notes)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escape(text: str) -> str:
    # An underscore inside a word, and a bracket that starts no link, mean nothing in Markdown.
    special = r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|^[#=]|^[-+](?= )"
    return re.sub(special, lambda match: "\\" + match[0], printable(text))
