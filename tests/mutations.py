"""Remove one safety rule of the engine at a time, in a copy of the source, and see that some test fails.

python -m tests.mutations [WORD...]     only the rules whose names hold one of the words
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SUITES = ("tests/analysis/decide", "tests/ops")  # the quick one first

# The rule, the file in analysis/, the text that implements it, and what is left without it.
MUTATIONS = [
    ("a write conflicts with a later read", "decide/alias_sets", "if outcome is Outcome.CONFLICT:", "if False:"),
    ("a write is checked when it enters its set", "decide/alias_sets", "if reason := self._search(timeline, brought):", "if False:"),
    ("a jump does not hand over what it passes again", "decide/alias_sets", "(*timelines, brought) if brought.needs else timelines", "timelines"),
    ("two sets are checked when they are united", "decide/alias_sets", "if len(timelines) > 1 and not force:", "if False:"),
    ("a use in a loop keeps an outer value live", "liveness/intervals", "return loop.end", "return op.end"),
    ("an op reads its inputs while it writes", "liveness/intervals", "return op.end if access.reads and not access.writes else op.time", "return op.time"),
    ("a window that moves is another in the next trip", "decide/conflicts", "horizon = loop.start if loop else None", "horizon = None"),
    ("lockstep needs one and the same window", "aliasing/locations", "return not _are_apart(a, b, horizon)", "return not unless_identical and not _are_apart(a, b, horizon)"),
    ("lockstep needs it in every arm of a merge", "aliasing/locations", "unless_identical and exact and a is b", "unless_identical"),
    ("lockstep does not hold across trips", "decide/conflicts", "reader.op is op and not loop and", "reader.op is op and"),
    ("a self-copy spares only its source", "decide/conflicts", "if source is None or not _is_view_of(value, source.value):", "if source is None:"),
    ("a copy's source and target do not overlap", "decide/conflicts", "return is_confined(source.value.place, write.place, is_target)", "return True"),
    ("a read ends a chain of holes", "liveness/killed_windows", "if len(needing) == 1 and _overwrites", "if needing and _overwrites"),
    ("a hole hides only writes within it", "liveness/killed_windows", "hole and contains(hole, place.box)", "hole"),
    ("inserts replace a tensor only if they cover it", "liveness/overwritten", "and _tile(boxes, extents)", ""),
    ("ranges that touch overlap", "model/windows", "_is_at_least(b[0], last_a, 1) or _is_at_least(a[0], last_b, 1)", "_is_at_least(b[0], last_a, 0) or _is_at_least(a[0], last_b, 0)"),
    ("strided windows may meet", "model/windows", "and step > 1 and gap % step != 0", "and gap != 0"),
    ("a merge has the places of all its sources", "aliasing/placement", "value.place = self._derive(tuple(places))", "value.place = self._derive(tuple(places)[:1])"),
    ("a walk that gives up means overlap", "aliasing/locations", "            return\n    yield None", "            return"),
    ("a view carried round a loop moves", "aliasing/placement", "place.is_exact &= given is place or _is_whole(given, place)", "pass"),
    ("arms of a branch in a loop meet", "graph/flow", " and outermost_loop(branch.block, after) is None", ""),
    ("a jump leads to later blocks", "graph/flow", "return self._search(first.block, goal, start, end)", "return False"),
    ("need flows back through what keeps its contents", "liveness/contents", "if source.access.keeps and source not in replaced:", "if False:"),
    ("definedness flows forward", "liveness/contents", "    _spread_definedness([value for value in function.values if value.defined])\n", ""),
    ("two outputs do not share a buffer", "liveness/construction", "self._add_shared_ops(writers)", "pass"),
    ("a buffer that is still used is not handed over", "liveness/construction", "self._bring(events.need_of(operand, Kind.BUFFER))", "pass"),
    ("a buffer is not handed over twice", "liveness/construction", "if len(operands) > 1 else ()", "if False else ()"),
    ("borrowed memory is not handed over", "decide/conflicts", "is_spared = not write.hands_over", "is_spared = True"),
    ("an escaped buffer is not written", "liveness/construction", "self._bring(events.need_after(operand))", "pass"),
    ("a parallel loop holds its inits", "liveness/construction", "self._bring(events.need_shared(operand))", "pass"),
    ("a read-only buffer is not written through views", "decide/writability", "return _READ_ONLY, value", "return 0, value"),
    ("threads do not write an outer buffer", "decide/writability", "if not loops or not self._check_races:", "if True:"),
    ("a thread owns only its own window", "decide/writability", "shared.place.at(window) for window in windows", "shared.place"),
    ("a call writes what its callee writes", "decide/summaries", "writes=frozenset(_arguments(written))", "writes=frozenset()"),
    ("a call's result aliases its argument", "decide/summaries", "for argument in _arguments(bits))", "for argument in ())"),
    ("a call's results alias each other", "decide/summaries", "siblings=_siblings(function)", "siblings=frozenset()"),
    ("a returned constant is read-only", "decide/summaries", "if bits & _FOREIGN)", "if False)"),
    ("an argument escapes through a call", "decide/summaries", "escapes=frozenset(_arguments(escaped))", "escapes=frozenset()"),
    ("recursion is decided to a fixed point", "graph/graphs", "            queue += again\n", ""),
]  # fmt: skip


def first_failure(folder):
    """The name of a test that fails on the source in `folder`, if any does."""
    for suite in SUITES:
        # -B: a cached module would outlive a change that keeps the file's size and second.
        command = [sys.executable, "-B", "-m", "pytest", "-x", "-q", "--tb=no", "-p", "no:cacheprovider", suite]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode == 1:
            return re.search(r"^(?:FAILED|ERROR) (\S+)", done.stdout, re.MULTILINE)[1]
        if done.returncode:
            sys.exit(f"pytest could not run:\n{done.stdout}{done.stderr}")
    return None


def verdict(folder, module, rule, without):
    file = folder / "analysis" / f"{module}.py"
    source = file.read_text()
    if source.count(rule) != 1:
        return False, f"STALE: {file.name} holds its text {source.count(rule)} times"
    file.write_text(source.replace(rule, without))
    failure = first_failure(folder)
    file.write_text(source)
    return bool(failure), failure or "SURVIVED"


def main(words):
    chosen = [mutation for mutation in MUTATIONS if not words or any(word in mutation[0] for word in words)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("analysis", "inplace", "tests", "docs"):
            shutil.copytree(ROOT / part, folder / part, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        if failure := first_failure(folder):
            sys.exit(f"{failure} fails with every rule in place")
        caught = 0
        for title, *mutation in chosen:
            is_caught, text = verdict(folder, *mutation)
            caught += is_caught
            print(f"{title}: {text}", flush=True)
    print(f"{caught} of {len(chosen)} caught")
    return int(caught < len(chosen))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
