"""A replay in words, for the terminal and the report's first page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from textwrap import fill

from harness._support.wording import counted, duration, listed, times
from harness.errors import ExitStatus
from harness.porting.captures.exports import Stage, by_stage, internals_text, ported_internals, progress_text
from harness.porting.captures.results import FunctionResult, Obstacle, ReplayResults
from harness.porting.captures.tree import Node, call_tree
from harness.porting.core.branches import with_share
from harness.porting.verdicts import AGREEMENT, Verdict

_MOST_TOLD, _MOST_SIGNATURES = 10, 40  # of a package, in the terminal
_WIDTH = 110


def scope(results: ReplayResults) -> str:
    if results.covers_effects:
        return "Printed text and code outside functions were not compared."
    return "Only returned values were compared: not files, printed text, changes to globals, or code outside functions."


def replay_text(results: ReplayResults, asides: Sequence[str] = ()) -> str:
    told = results.innermost[:_MOST_TOLD] if results.is_of_package else results.innermost
    lines = [line for function in told for line in _difference(function)]
    if untold := len(results.innermost) - len(told):
        lines.append(f"The report explains {counted(untold, 'more difference')}.")
    if lines:
        lines += [*asides, ""]
    lines += [*(_stages(results) if results.is_of_package else _tree(results)), ""]
    details = defaultdict(list)
    for function in results.functions:
        if function.is_internal and not function.python_name and function.obstacle is not Obstacle.AMBIGUOUS:
            continue
        for text in details_of(function):
            details[text].append(function.name)
    if details:
        lines += [*(f"{listed(names, 12)}: {text}" for text, names in details.items()), ""]
    if results.branches and results.branches.lines:
        lines += [*results.branches.lines, ""]
    return "\n".join([*lines, *results.notes, closing_line(results), scope(results)])


def standing(function: FunctionResult) -> str:
    """The verdict, or why there is none."""
    return function.obstacle or function.verdict


def calls_text(function: FunctionResult) -> str:
    if function.differing_calls:
        return f"in {function.differing_calls:,} of {function.compared_calls:,}"
    if function.compared_calls in (0, function.calls):
        return f"{function.calls:,}" if function.calls else ""
    return f"{function.compared_calls:,} of {function.calls:,}"


def details_of(function: FunctionResult) -> list[str]:
    """What the tree and the differences do not tell."""
    if function.verdict is Verdict.DIFFERS or not function.explanation:
        return list(function.remarks)
    return [function.explanation, *function.remarks]


def closing_line(results: ReplayResults) -> str:
    return with_share(conclusion(results), [results.branches])


def conclusion(results: ReplayResults) -> str:
    text = progress_text(results.functions) if results.is_of_package else _tally(results)
    if results.exit_status is ExitStatus.DIFFERS:
        return f"{text}. Mend {listed([function.name for function in results.innermost])} first."
    return f"{text}." if results.exit_status is ExitStatus.SUCCESS else f"Not proved: {text}."


def _tally(results: ReplayResults) -> str:
    counting = [function for function in results.functions if not function.is_excused]
    agreeing = [function for function in counting if function.verdict in AGREEMENT]
    verb = "agrees" if 1 in (len(agreeing), len(counting)) else "agree"
    text = f"{len(agreeing):,} of {counted(len(counting), 'function')} {verb} with R"
    if accepted := sum(function.verdict is Verdict.ACCEPTED for function in agreeing):
        text += f", {accepted:,} apart from an accepted difference"
    if sampled := sum(function.is_sampled for function in agreeing):
        text += f", {sampled:,} on a sample of the calls"
    if left_out := sum(function.obstacle is Obstacle.LEFT_OUT for function in results.functions):
        text += f"; the mapping leaves out {left_out:,} more"
    return text


def _difference(function: FunctionResult) -> Iterator[str]:
    yield f"{function.name} differs {function.where_it_differs}."
    yield f"    {function.explanation}"
    for finding in function.findings:
        yield f"    {finding.cause}: {finding.text}"
        yield from (f"      {line}" for line in finding.code)
    if function.diagnosis and function.diagnosis.not_edited:
        yield f"    no edit was tried: {function.diagnosis.not_edited}"
    if saved := function.saved:
        yield f"    Reproduced with {counted(saved.rows, 'row')} in {saved.folder}, which holds microdata."


def _stages(results: ReplayResults) -> Iterator[str]:
    """List a package's exports by how far they have come. A tree of hundreds of functions could not be read."""
    yield f"{results.port} against the package {results.script} {results.versions.get(results.script, '')}".strip()
    for stage, functions in by_stage(results.functions).items():
        yield f"{stage.heading} ({len(functions):,}):"
        if stage is Stage.NOT_PORTED:
            yield from (f"  {one.name}{one.signature}" for one in functions[:_MOST_SIGNATURES])
            if later := functions[_MOST_SIGNATURES:]:
                yield _wrapped([one.name for one in later], "The report has the signatures of the rest: ")
        elif stage in (Stage.DIFFERS, Stage.PARTLY_COMPARED):
            yield from _aligned([_row(Node(function, 0, is_repeat=False))[:3] for function in functions])
        else:
            yield _wrapped([function.name for function in functions])
    if text := internals_text(results.functions):
        yield text
        internals = ported_internals(results.functions)
        for verdict in dict.fromkeys(map(standing, internals)):
            yield _wrapped([one.name for one in internals if standing(one) == verdict], f"{verdict}: ")


def _wrapped(names: Sequence[str], heading: str = "") -> str:
    return fill(heading + ", ".join(names), _WIDTH, initial_indent="  ", subsequent_indent="  ")


def _tree(results: ReplayResults) -> Iterator[str]:
    rows = [(f"{results.port} against {results.script}", "", "calls", "R", "Python", "speed-up")]
    rows += map(_row, call_tree(results.functions))
    return _aligned(rows)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{'<' if place < 2 else '>'}{widths[place]}}" for place, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def _row(node: Node) -> tuple[str, str, str, str, str, str]:
    function = node.function
    name = "  " * (node.depth + 1) + function.name
    verdict = standing(function)
    if function.differs_below:
        verdict += f", as does {listed(function.differs_below, 1)}"
    if node.is_repeat:
        return name, verdict, "see above", "", "", ""
    if function.python_seconds is None:
        return name, verdict, calls_text(function), "", "", ""
    seconds = duration(function.r_seconds), duration(function.python_seconds)
    return name, verdict, calls_text(function), *seconds, times(function.speed_up)
