import pytest

from tests.mutations import MUTATIONS, ROOT


@pytest.mark.parametrize(("title", "module", "rule", "without"), MUTATIONS, ids=[title for title, *_ in MUTATIONS])
def test_each_mutation_changes_one_place_and_leaves_valid_python(title, module, rule, without):
    source = (ROOT / f"{module}.py").read_text()
    assert source.count(rule) == 1
    compile(source.replace(rule, without), module, "exec")
