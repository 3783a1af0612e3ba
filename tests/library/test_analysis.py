"""`inplace.analyze` and what it returns."""

import io
from types import SimpleNamespace

import networkx as nx
import pytest
from iree.compiler import ir

import inplace
from inplace import Decision, InplaceError
from tests.support.samples import ACCUMULATE, LOCATED, SWITCH, VIEWS


def analyze(module, **options):
    return inplace.analyze(module, bufferize_function_boundaries=True, **options)


def parse(text: str) -> ir.Module:
    return ir.Module.parse(text, ir.Context(load_on_create_dialects=[]))


def bytecode(text: str) -> bytes:
    parse(text).operation.write_bytecode(stream := io.BytesIO())
    return stream.getvalue()


def test_the_public_names():
    assert [name for name in dir(inplace) if getattr(inplace, name)] == [
        *("Analysis", "Decision", "Destination", "InplaceError", "InplaceWarning", "OpSpec", "OperandDecision"),
        *(
            "Options",
            "Report",
            "TypeSpec",
            "Verification",
            "View",
            "__version__",
            "analyze",
            "as_pass",
            "bufferize",
            "finalize",
        ),
        *("register_op", "register_type", "verify"),
    ]


def test_each_operand_has_a_decision_and_a_reason():
    decisions = analyze(ACCUMULATE).decisions
    assert [d.decision for d in decisions] == ["InPlace", "InPlace", "OutOfPlace", "InPlace", "InPlace", "InPlace"]
    copied = decisions[2]
    assert (copied.op, copied.operand, copied.value, copied.is_copied) == (
        "linalg.matmul",
        2,
        "@accumulate/%total",
        True,
    )
    assert copied.reason == "linalg.matmul at line 6 would overwrite %total, which tensor.extract at line 7 still needs"
    assert [site.line for site in (copied.witness.definition, copied.witness.write, copied.witness.read)] == [4, 6, 7]


def test_a_witness_has_the_chain_of_views():
    (refused,) = [decision for decision in analyze(VIEWS).decisions if decision.decision is Decision.OutOfPlace]
    assert refused.witness.path == ["@views/%low", "@views/%t", "@views/%mid"]


@pytest.mark.parametrize(
    "form", [str.encode, bytecode, parse, lambda text: SimpleNamespace(operation=parse(text).operation)]
)
def test_every_form_of_input_gives_the_same_decisions(form):
    analysis = analyze(form(ACCUMULATE))
    assert analysis.annotated() == analyze(ACCUMULATE).annotated()
    assert [d.op for d in analysis.decisions if d.is_copied] == ["linalg.matmul"]


def test_a_path_is_a_file_and_a_str_is_text(tmp_path):
    (path := tmp_path / "a.mlir").write_text(ACCUMULATE)
    assert analyze(path).report().source == str(path)
    with pytest.raises(InplaceError, match="pass Path"):
        analyze(str(path))


@pytest.mark.parametrize("optimize", [False, True])
def test_a_live_module_is_left_unchanged(optimize):
    module = parse(ACCUMULATE)
    before = module.operation.get_asm(enable_debug_info=True)
    analysis = analyze(module, optimize=optimize, print_conflicts=True)
    assert "__inplace_operands_attr__" in analysis.annotated()
    assert analysis.report().totals.copies == (0 if optimize else 1)
    assert "memref<" in str(inplace.bufferize(module, optimize=optimize))
    assert module.operation.get_asm(enable_debug_info=True) == before


def test_an_invalid_live_module_is_refused():
    module = parse(ACCUMULATE)
    module.body.operations[0].regions[0].blocks[0].operations[5].erase()
    with pytest.raises(InplaceError, match="terminator"):
        analyze(module)


def test_live_values_and_ops_can_be_asked_about():
    module = parse(ACCUMULATE)
    block = module.body.operations[0].regions[0].blocks[0]
    constant, matmul, *_ = block.operations
    analysis = analyze(module)
    assert analysis.decision(matmul, 2).decision is Decision.OutOfPlace
    assert not analysis.may_alias(block.arguments[0], matmul.results[0])
    assert analysis.are_equivalent(matmul.results[0], "%0")
    with pytest.raises(InplaceError, match="no tensor"):
        analysis.may_alias(constant.results[0], "%0")


def test_a_view_aliases_and_an_update_is_equivalent():
    analysis = analyze(VIEWS.replace("%mid[%j]", "%new[%i]"))
    assert analysis.may_alias("%new", "%t") and not analysis.are_equivalent("%new", "%t")
    assert analysis.are_equivalent("%new", "%low")
    assert analysis.decision("%new", 1).decision is Decision.InPlace


def test_names_are_the_users_own_whatever_the_locations_say():
    decision = analyze(LOCATED).decision("%new", 1)
    assert (decision.value, decision.line, decision.origin) == ("@f/%t", 3, '"layer (1)" at model.py:7:3')


def test_results_are_named_in_groups_and_lists():
    analysis = analyze("""
        func.func @f(%c: i1, %a: tensor<1xi8>, %b: tensor<2xi8>, %d: tensor<3xi8>) {
          // not %this,
          %first, // the others follow
          %rest:2 = scf.execute_region -> (tensor<1xi8>, tensor<2xi8>, tensor<3xi8>) {
            scf.yield %a, %b, %d : tensor<1xi8>, tensor<2xi8>, tensor<3xi8>
          }
          return
        }""")
    assert all(analysis.are_equivalent(*pair) for pair in [("%first", "%a"), ("%rest#0", "%b"), ("%rest#1", "%d")])


def test_a_name_that_is_not_enough_is_an_error_that_says_what_is():
    analysis = analyze(VIEWS + VIEWS.replace("@views", "@again"))
    assert analysis.may_alias("@again/%mid", "%t@8")
    for a, b, message in [
        ("%t", "%t", "@views/%t, @again/%t"),
        ("%lo", "%t", "did you mean %low"),
        ("%t@1", "%t@8", "different functions"),
    ]:
        with pytest.raises(InplaceError, match=message):
            analysis.may_alias(a, b)


def test_the_graph_has_the_alias_sets_as_components():
    analysis = analyze(VIEWS.replace("%mid[%j]", "%new[%i]"))
    graph = analysis.graph()
    assert [set(members) for members in analysis.report().alias_sets] == list(nx.weakly_connected_components(graph))
    assert [(a, b) for a, b, equivalent in graph.edges(data="equivalent") if equivalent] == [
        ("@views/%low", "@views/%new")
    ]


def test_annotated_text_can_be_read_back():
    assert "cf.switch" in str(parse(analyze(SWITCH).annotated()))


def test_an_unknown_option_suggests_the_nearest():
    with pytest.raises(InplaceError, match="did you mean 'optimize'"):
        inplace.analyze("", optimise=True)


def test_verify_is_a_function_and_an_option():
    wrong = analyze(ACCUMULATE).annotated().replace('"false"', '"true"')
    assert (inplace.verify(ACCUMULATE).verdict, inplace.verify(wrong).verdict) == ("proved", "refuted")
    with pytest.raises(InplaceError, match="<string>:4:10: refuted"):
        inplace.bufferize(wrong, bufferize_function_boundaries=True, from_annotations=True, verify=True)
