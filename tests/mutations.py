"""Remove one safety rule at a time, in a copy of the source, and see that some test fails.

python -m tests.mutations [WORD...]     only the rules whose names hold one of the words
python -m tests.mutations --sample N    only N of them, chosen by --seed
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SUITES = ("tests/analysis/decide", "tests/passes/read", "tests/ops")  # the quick ones first

# The rule, its file, the text that implements it, and what is left without it.
MUTATIONS = [
    ("a write conflicts with a later read", "analysis/decide/alias_sets", "if not isinstance(outcome, Proved):", "if False:"),
    ("a write is checked when it enters its set", "analysis/decide/alias_sets", "if reason := self._search(index, brought):", "if False:"),
    ("a jump does not transfer what it passes again", "analysis/decide/alias_sets", "(*indexes, brought) if brought.intervals else indexes", "indexes"),
    ("two sets are checked when they are united", "analysis/decide/alias_sets", "if len(indexes) > 1 and not force:", "if False:"),
    ("a use in a loop keeps an outer value live", "analysis/liveness/intervals", "return loop.end", "return op.end"),
    ("an op reads its inputs while it writes", "analysis/liveness/intervals", "return op.end if access.reads and not access.writes and op.control is not Control.RETURN else op.time", "return op.time"),
    ("a window that moves is another in the next trip", "analysis/decide/conflicts", "horizon = loop.start if loop else None", "horizon = None"),
    ("lockstep needs one and the same window", "analysis/aliasing/locations", "not (unless_identical and a is b) and not _are_apart", "not unless_identical and not _are_apart"),
    ("lockstep needs it in every arm of a merge", "analysis/aliasing/locations", "exact &= later.is_exact", "pass"),
    ("lockstep does not hold across trips", "analysis/decide/conflicts", "reader.op is op and not loop and", "reader.op is op and"),
    ("a self-copy spares only its source", "analysis/decide/conflicts", "or source.value not in takewhile(lambda v: v.time >= source.value.time, viewed(value))", ""),
    ("a copy's source and target do not overlap", "analysis/decide/conflicts", "return is_confined(source.value.location, write.location, is_target, in_order=True)", "return True"),
    ("a read ends a chain of killed windows", "analysis/liveness/killed_windows", "if len(needing) == 1 and _overwrites", "if needing and _overwrites"),
    ("inserts replace a tensor only if they cover it", "analysis/liveness/overwritten", " and fill(chain.areas, goal)", ""),
    ("tiles cover a dimension only without gaps", "analysis/liveness/coverage", "bound < factor * step", "False"),
    ("a tile that is read needs the init", "analysis/liveness/contents", "if watchers:", "if False:"),
    ("a loop that may not run overwrites nothing", "analysis/liveness/coverage", "if not moving and _trips(induction):", "if not moving:"),
    ("a killed window hides only writes within it", "analysis/model/boxes", " and contains(window, inner))", ")"),
    ("ranges that touch overlap", "analysis/model/windows", "_is_at_least(b[0], last_a, 1) or _is_at_least(a[0], last_b, 1)", "_is_at_least(b[0], last_a, 0) or _is_at_least(a[0], last_b, 0)"),
    ("strided windows may meet", "analysis/model/windows", "and step > 1 and gap % step != 0", "and gap != 0"),
    ("a merge has the locations of all its sources", "analysis/aliasing/placement", "value.location = self._derive(tuple(locations))", "value.location = self._derive(tuple(locations)[:1])"),
    ("a walk that gives up means overlap", "analysis/decide/conflicts", "return answer is not False", "return bool(answer)"),
    ("a view carried round a loop moves", "analysis/aliasing/placement", "location.is_exact &= given is location or _is_whole(given, location)", "pass"),
    ("arms of a branch in a loop meet", "analysis/graph/flow", " and outermost_loop(branch.block, after) is None", ""),
    ("a jump leads to later blocks", "analysis/graph/flow", "return self._search(first.block, goal, start, end)", "return False"),
    ("need flows back through what keeps its contents", "analysis/liveness/contents", "if source.access.keeps and source not in replaced:", "if False:"),
    ("definedness flows over back edges", "analysis/liveness/contents", "if any(source.value.defined for source in value.sources)", "if False"),
    ("two outputs do not share a buffer", "analysis/liveness/construction", "self._add_shared_ops(writers)", "pass"),
    ("a buffer that is still used is not transferred", "analysis/liveness/construction", "self._bring(intervals.interval_of(operand, Kind.BUFFER))", "pass"),
    ("a buffer is not transferred twice", "analysis/liveness/construction", "if len(operands) > 1 else ()", "if False else ()"),
    ("borrowed memory is not transferred", "analysis/decide/conflicts", "is_spared = not write.is_transfer", "is_spared = True"),
    ("an escaped buffer is not written", "analysis/liveness/construction", "self._bring(intervals.live_after(operand))", "pass"),
    ("a parallel loop holds its inits", "analysis/liveness/construction", "self._add_shared(intervals.live_shared(operand))", "pass"),
    ("a read-only buffer is not written through views", "analysis/decide/writability", "return _READ_ONLY if value.may_be_freed else _STATIC, value", "return 0, value"),
    ("threads do not write an outer buffer", "analysis/decide/writability", "if not loops or self._may_race(write):", "if True:"),
    ("a thread owns only its own window", "analysis/aliasing/shares", "return owned is None or is_confined(location, shared, is_owned)", "return True"),
    ("a call writes what its callee writes", "analysis/decide/summaries", "writes=frozenset(_arguments(written))", "writes=frozenset()"),
    ("a call's result aliases its argument", "analysis/decide/summaries", "(result, arguments(bits)) for result, bits in held", "()"),
    ("a relay passes on where the first result lies", "analysis/decide/summaries", "relayed += [members for members in alike.values() if len(members) > 1]", "pass"),
    ("a merge lies in the roots of all its sources", "analysis/aliasing/hulls", "max(hull.roots[1] for hull in hulls)", "hulls[0].roots[1]"),
    ("a view that may move is not its source", "analysis/aliasing/hulls", "len(sources) == 1 and base.is_exact", "len(sources) == 1"),
    ("what was found in an open loop is forgotten", "analysis/aliasing/placement", "location.hull = None ", "pass "),
    ("the index relies on no symbol that a loop changes", "analysis/liveness/writes", "interval.location, self.horizon(interval.start))", "interval.location)"),
    ("a loop leads from arm to arm", "analysis/liveness/writes", "if loop else end ", "if False else end "),
    ("an offset that wraps keeps only a period of two", "analysis/model/windows", "gcd(1 << 64, ", "gcd("),
    ("a call's results alias each other", "analysis/decide/summaries", "siblings=siblings", "siblings=frozenset()"),
    ("a returned constant is read-only", "analysis/decide/summaries", "read_only=results(_READ_ONLY) | ", "read_only="),
    ("an argument escapes through a call", "analysis/decide/summaries", "escapes=frozenset(_arguments(escaped))", "escapes=frozenset()"),
    ("recursion is decided to a fixed point", "analysis/graph/graphs", "if update(function) else ()", "if update(function) and False else ()"),
    ("a reversed view is not the window that holds it", "analysis/decide/conflicts", ", in_order=True)", ")"),
    ("a loop may reverse the view that it carries", "analysis/aliasing/placement", "location.shuffles |= given is not location and any(map(is_shuffled, _between(given, location)))", "pass"),
    ("a callee may reverse a view", "analysis/decide/summaries", "keeps_order=summary.shuffled.isdisjoint(results)", "keeps_order=True"),
    ("a freed buffer is not used again", "analysis/liveness/construction", "self._add_uses_after_free(function, frees)", "pass"),
    ("a call frees what its callee frees", "analysis/decide/summaries", "frees=frozenset(_arguments(freed))", "frees=frozenset()"),
    ("nothing is written through a protected view", "analysis/decide/writability", "if operand in self._protecting and level[0] > _READ_ONLY", "if False"),
    ("a task uses its tensors until the wait", "analysis/liveness/intervals", "op.time, operand.until.time", "op.time, op.time"),
    ("a result may view a memref", "analysis/decide/summaries", "borrowed=results(_BORROWED)", "borrowed=frozenset()"),
    ("a callee's materialization must reach its caller's memory", "analysis/decide/summaries", "materializes=frozenset(_arguments(materialized))", "materializes=frozenset()"),
    ("threads may materialize in outer memory", "analysis/decide/attempt", " or self.destinations.is_bound(write)", ""),
    ("memref arguments may alias each other", "inplace/_passes/read/memory_classes", "Origin.ARGUMENT: (Origin.ARGUMENT, ", "Origin.ARGUMENT: ("),
    ("a stored memref may come back", "inplace/_passes/read/memory_classes", "Origin.UNKNOWN, Origin.EXPOSED),\n    Origin.EXPOSED", "Origin.UNKNOWN),\n    Origin.EXPOSED"),
    ("a return frees the stack", "inplace/_passes/read/memory_flow", "self._routine.stack += made", "pass"),
    ("an external function may keep a memref", "inplace/_passes/read/memory", "classes.add(kept, {Origin.EXPOSED})", "pass"),
    ("an external function may call back", "inplace/_passes/read/memory", "(*named, *outside)", "named"),
    ("a store in a loop comes before the next trip's read", "inplace/_passes/read/shared_memory", "for time in (loop.start, loop.end)", "for time in ()"),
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
    file = folder / f"{module}.py"
    source = file.read_text()
    file.write_text(source.replace(rule, without))
    failure = first_failure(folder)
    file.write_text(source)
    return bool(failure), failure or "SURVIVED"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tests-pass", action="store_true", help="they have just been run, so do not check that first")
    given = parser.parse_args()
    words = given.words
    chosen = [mutation for mutation in MUTATIONS if not words or any(word in mutation[0] for word in words)]
    chosen = random.Random(given.seed).sample(chosen, given.sample) if given.sample else chosen
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("analysis", "inplace", "tests", "docs"):
            shutil.copytree(ROOT / part, folder / part, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        if not given.tests_pass and (failure := first_failure(folder)):
            sys.exit(f"{failure} fails with every rule in place")
        caught = 0
        for title, *mutation in chosen:
            is_caught, text = verdict(folder, *mutation)
            caught += is_caught
            print(f"{title}: {text}", flush=True)
    print(f"{caught} of {len(chosen)} caught")
    return int(caught < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
