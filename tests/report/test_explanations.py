"""What the diagnostics say, and that a remedy is offered only where it works."""

import re

import pytest

import inplace
from inplace._report.graphs import dot
from tests.support.samples import ACCUMULATE, LOCATED, VIEWS

UPDATE = """\
func.func @f(%t: tensor<8xf32> ATTRIBUTES, %m: memref<8xf32>, %x: f32, %i: index) -> tensor<8xf32> {
  DEFINITION
  %new = tensor.insert %x into %t[%i] : tensor<8xf32>
  return %new : tensor<8xf32>
}"""

# Each trip reads the element ahead of the one that it writes.
SHIFT = """\
func.func @f(%t: tensor<9xf32>) -> tensor<9xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%a = %t) -> tensor<9xf32> {
    %j = arith.addi %i, %c1 : index
    %x = tensor.extract %t[%j] : tensor<9xf32>
    %b = tensor.insert %x into %a[%i] : tensor<9xf32>
    scf.yield %b : tensor<9xf32>
  }
  return %r : tensor<9xf32>
}"""

RACE = """\
func.func @f(%t: tensor<8xf32>, %x: f32) {
  scf.forall (%i) in (4) {
    %u = tensor.insert %x into %t[%i] : tensor<8xf32>
  }
  return
}"""


def explain(text: str, **options) -> str:
    return inplace.analyze(text, **{"bufferize_function_boundaries": True} | options).explain()


def labels(explanation: str) -> list[tuple[int, str, str]]:
    """Each label's line, the source text above its underline, and its words."""
    found = []
    for row in explanation.splitlines():
        if numbered := re.match(r" +(\d+) \| ", row):
            line, source = int(numbered[1]), row
        elif label := re.match(r" +\| +([-^]+) (.*)", row):
            found.append((line, source[slice(*label.span(1))], label[2]))
    return found


def remedies(text: str, **options) -> list[str]:
    return re.findall(r"= help: (.*) \(tried", explain(text, **options))


def update(attributes: str = "", definition: str = "") -> str:
    text = UPDATE.replace("ATTRIBUTES", attributes).replace("DEFINITION", definition)
    return text.replace("(%t:", "(%unused:") if definition else text


def test_a_conflict_shows_the_definition_the_write_and_the_read():
    explanation = explain(ACCUMULATE)
    assert explanation.startswith("<string>:6:10: copy: %total is copied for linalg.matmul (16 KiB)\n")
    assert labels(explanation) == [
        (4, "%total", "%total is defined here"),
        (6, "%total", "this would overwrite %total"),
        (7, "%total", "this still reads it"),
    ]
    assert explanation.endswith("total: 1 copy of 16 KiB, 1 allocation of 16 KiB\n")


def test_the_chain_of_views_is_shown():
    assert {(2, "%low", "%low is a view of %t"), (3, "%mid", "%mid is a view of %t")} <= set(labels(explain(VIEWS)))


def test_the_operand_that_is_meant_is_underlined_on_a_long_line():
    text = ACCUMULATE.replace("ins(%a, %b", "{note = " + '"' + "x" * 300 + '"} ins(%total, %b')
    rows = explain(text).splitlines()
    column = next(row.index("^") for row in rows if "^" in row)
    assert next(row for row in rows if "outs(" in row)[:column].endswith("outs(") and max(map(len, rows)) < 200


def test_a_race_names_the_loop():
    assert (2, "scf.forall", "its iterations may run at the same time") in labels(explain(RACE))


@pytest.mark.parametrize(
    ("text", "why", "remedy"),
    [
        (update("{bufferization.writable = false}"), "is marked", "mark %t `bufferization.writable = true`"),
        (
            update(definition="%t = bufferization.to_tensor %m : memref<8xf32> to tensor<8xf32>"),
            "comes from",
            "add `restrict writable`",
        ),
        (
            update(definition="%t = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : tensor<8xi8>").replace(
                "f32", "i8"
            ),
            "is a constant",
            None,
        ),
    ],
    ids=["argument", "to_tensor", "constant"],
)
def test_a_read_only_buffer_says_why_and_what_helps(text, why, remedy):
    assert f"%t {why}" in explain(text)
    assert [remedy in offered for offered in remedies(text)] == ([True] if remedy else [])


def test_options_are_offered_alone_or_together():
    assert remedies(update(), bufferize_function_boundaries=False) == ["use --bufferize-function-boundaries"]
    assert remedies(update(), copy_before_write=True) == ["drop --copy-before-write"]
    assert remedies(ACCUMULATE, bufferize_function_boundaries=False) == [
        "use --bufferize-function-boundaries and --optimize"
    ]


def test_prove_is_offered_only_where_it_removes_the_copy():
    assert remedies(SHIFT) == ["use --prove"]
    assert remedies(SHIFT.replace("arith.addi", "arith.subi").replace("%c0 to", "%c1 to")) == []


def test_following_the_advice_to_move_a_read_removes_the_copy():
    assert "move line 7 above line 6" in remedies(ACCUMULATE)
    lines = ACCUMULATE.splitlines()
    lines[5:7] = lines[6], lines[5]
    assert explain("\n".join(lines)) == "total: 0 copies of 0 B, 0 allocations of 0 B\n"


@pytest.mark.parametrize(
    ("index", "advice"),
    [
        ("%j = arith.addi %i, %i : index", ["move lines 4 and 5 above line 3"]),
        ("%j = tensor.extract %new[%i] : tensor<8xindex>", []),  # it needs the write
        ("%j = func.call @next() : () -> index", []),  # it may have effects
    ],
)
def test_a_read_moves_only_with_all_that_it_needs(index, advice):
    text = f"""func.func private @next() -> index
        func.func @f(%t: tensor<8xindex>, %i: index) -> (tensor<8xindex>, index) {{
          %new = tensor.insert %i into %t[%i] : tensor<8xindex>
          {index}
          %old = tensor.extract %t[%j] : tensor<8xindex>
          return %new, %old : tensor<8xindex>, index
        }}"""
    assert [offered for offered in remedies(text) if offered.startswith("move")] == advice


def test_repeats_are_one_finding_and_the_costliest_is_first():
    uses = "".join(
        f"%i{k} = arith.constant {k % 8} : index\n%u{k} = tensor.insert %x into %t[%i{k}] : tensor<8xf32>\n%y{k} = tensor.extract %u{k}[%j] : tensor<8xf32>\n"
        for k in range(200)
    )
    text = f"{VIEWS}func.func @f(%t: tensor<8xf32>, %x: f32, %j: index) {{\n{uses}return }}"
    headlines = re.findall(r"copy: (.*)", explain(text))
    assert (
        len(headlines) == 2 and headlines[0] == "%t is copied for tensor.insert (199 copies like this, 6.2 KiB in all)"
    )


def test_a_dynamic_cost_is_marked():
    assert "(about 64 B)" in explain(update("{bufferization.writable = false}").replace("8x", "?x"))


def test_a_front_ends_location_is_shown_beside_the_position():
    explanation = explain(LOCATED)
    assert explanation.startswith("<string>:3:10: copy: %t is copied")
    assert 'note: the op comes from "layer (1)" at model.py:7:3' in explanation


def test_escape_sequences_in_the_input_do_not_reach_the_terminal():
    explanation = explain(
        LOCATED.replace("layer", "\\1B[2J")
        .replace("(%t:", "(// \x1b[2J\n%t:")
        .replace(
            "%i: index) -> (tensor<8xf32>, tensor<8xf32>) {",
            "%i: index) -> (tensor<8xf32>, tensor<8xf32>) { // \x1b[2J",
        )
    )
    assert explanation.count("[2J") == 2 and "\x1b" not in explanation


def test_the_dot_graph_marks_the_copy_and_quotes_names():
    listing = inplace.analyze(
        ACCUMULATE.replace("@accumulate", '@"a\\"b"'), bufferize_function_boundaries=True
    )._listing
    text = dot(listing.run.program.functions[-1], listing)
    assert text.startswith('digraph "a\\"b" {')
    assert 'v0 -> v3 [label="linalg.matmul, line 6\\ncopied: conflict", style=dashed' in text
