"""The page of `--html`, in a real browser."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from inplace._cli import main
from tests.support.samples import ACCUMULATE, LOCATED, VIEWS

pytestmark = pytest.mark.skipif(shutil.which("chromium") is None, reason="not installed: chromium")

MARKUP = "</script><img><script>window.injected = 1</script><!-- /* data */"


@pytest.fixture(scope="module")
def seen(tmp_path_factory) -> dict:
    folder = tmp_path_factory.mktemp("page")
    source, page = folder / "in.mlir", folder / "page.html"
    text = ACCUMULATE + VIEWS + LOCATED.replace("layer (1)", MARKUP) + f"// {MARKUP}\n"
    source.write_text(text + "\n" * (29_999 - text.count("\n")) + "// the end")
    assert (
        main(
            ["explain", str(source), "--bufferize-function-boundaries", "--html", str(page), "-o", str(folder / "text")]
        )
        == 0
    )
    script = (Path(__file__).parent / "drive.js").read_text()
    page.write_text(
        page.read_text(encoding="utf-8").replace("</body>", f"<script>{{{script}}}</script></body>"), encoding="utf-8"
    )
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--window-size=1400,900"]
    command = ["chromium", *flags, f"--user-data-dir={folder / 'profile'}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    title = html.unescape(re.search("<title>(.*?)</title>", dom)[1])
    assert title.startswith("{"), f"a script failed: {title}"
    return json.loads(title)


def test_it_opens_on_the_costliest_copy_with_its_remedy(seen):
    assert seen["rolesAtFirst"] == [[4], [6], [7]]
    assert "move line 7 above line 6" in seen["details"]


def test_the_table_sorts_and_a_row_lights_up_its_conflict(seen):
    assert (seen["byBytes"], seen["byBytesAscending"]) == (["6", "21", "13"], ["13", "21", "6"])
    assert seen["rolesOfRow"] == [[14], [15], [16]]


def test_a_click_on_a_value_lights_up_its_alias_set(seen):
    assert seen["aliases"] == ["%t", "%mid"]


def test_strings_from_the_input_stay_text(seen):
    assert MARKUP in seen["found"] and MARKUP in seen["origin"]
    assert seen["elementsFromInput"] == 0


def test_only_the_lines_in_sight_are_drawn_and_the_last_can_be_reached(seen):
    assert seen["linesDrawn"] < 100 and seen["lastLine"] == "30000// the end"


def test_memory_is_plotted_with_its_peak_and_nothing_is_fetched(seen):
    assert (seen["isPlotted"], seen["peak"], seen["requests"]) == (True, "peak 16 KiB", 0)
