"""docs/ops.md has a row for each op model, and for nothing else."""

import re
from pathlib import Path

from inplace import _registry as registry


def test_the_table_of_ops_lists_exactly_the_ops_that_have_a_model():
    for dialect in registry._DIALECTS:
        registry.find_model(f"{dialect}.*")  # loads the dialect's models
    page = (Path(__file__).parents[2] / "docs" / "ops.md").read_text(encoding="utf-8").partition("## Details")[0]
    first_column = " ".join(re.findall(r"^\| (.*?) \|", page, re.MULTILINE))
    assert sorted(re.findall(r"`(.*?)`", first_column)) == sorted(registry._MODELS)
