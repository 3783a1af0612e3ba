"""The page of `--html`, used in a real browser with mouse and keys."""

import shlex
from itertools import combinations
from typing import NamedTuple

import pytest
from selenium.webdriver import Keys

from inplace._cli import main
from inplace._report import remedies, words
from tests.report.browsing import DRIVER, browser
from tests.support.samples import ACCUMULATE, LOCATED, VIEWS

pytestmark = pytest.mark.skipif(DRIVER is None, reason="not installed: chromium-driver")

MARKUP = "</script><img><script>window.injected = 1</script><!-- /* data */"
SAMPLES = ACCUMULATE + VIEWS + LOCATED.replace("layer (1)", MARKUP) + f"// {MARKUP}\n"


def updates(count: int, padding: str = "") -> str:
    """Update k is on line 2k + 2, and copies 320 (k + 1) bytes for the read on the next."""
    types = [f"tensor<{80 * (k + 1)}xf32>" for k in range(count)]
    arguments = ", ".join(f"%t{k}: {t}" for k, t in enumerate(types))
    lines = [f"func.func @updates({arguments}, %x: f32, %i: index) -> ({', '.join(f'{t}, f32' for t in types)}) {{"]
    for k, t in enumerate(types):
        lines += f"  %{k} = tensor.insert %x {padding}into %t{k}[%i] : {t}", f"  %r{k} = tensor.extract %t{k}[%i] : {t}"
    results = ", ".join(f"%{k}, %r{k}" for k in range(count))
    return "\n".join([*lines, f"  return {results} : {', '.join(f'{t}, f32' for t in types)}", "}\n"])


# %a and %b are live at once, and then %b and %c. @small has the only copy.
BUFFERS = """\
func.func @large(%x: f32, %i: index) -> f32 {
  %a = tensor.splat %x : tensor<1024xf32>
  %b = tensor.splat %x : tensor<256xf32>
  %y = tensor.extract %a[%i] : tensor<1024xf32>
  %c = tensor.splat %y : tensor<512xf32>
  %z = arith.addf %y, %y : f32
  %u = tensor.extract %b[%i] : tensor<256xf32>
  %v = tensor.extract %c[%i] : tensor<512xf32>
  %r = arith.addf %u, %v : f32
  return %r : f32
}
func.func @small(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, f32) {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  %old = tensor.extract %t[%i] : tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32
}
func.func @dynamic(%n: index) -> tensor<?xf32> {
  %d = bufferization.alloc_tensor(%n) : tensor<?xf32>
  return %d : tensor<?xf32>
}
"""


class Written(NamedTuple):
    url: str
    terminal: str


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    pages = {}

    def written(text: str, *flags: str) -> Written:
        if (text, flags) not in pages:
            folder = tmp_path_factory.mktemp("a page")
            source, page, out = (folder / name for name in ("in.mlir", "page.html", "out"))
            source.write_text(text)
            words = ["explain", str(source), "--bufferize-function-boundaries", *flags]
            assert main([*words, "--html", str(page), "-o", str(out)]) == 0
            pages[text, flags] = Written(page.as_uri(), out.read_text())
        return pages[text, flags]

    return written


@pytest.fixture(scope="module")
def window():
    with browser() as opened:
        yield opened


@pytest.fixture
def show(window, write):
    yield lambda text, *flags, width=1400: window.open(write(text, *flags).url, width)
    assert window.errors == []


def roles(page) -> list[list[int]]:
    return [page.lines(role) for role in (".defined", ".write", ".read")]


# Copies


def test_it_opens_on_the_costliest_copy_with_its_remedy(show):
    page = show(SAMPLES)
    assert roles(page) == [[4], [6], [7]] and "move line 7 above line 6" in page.text("#details")


def test_the_table_sorts_and_a_row_lights_up_its_conflict(show):
    page = show(SAMPLES)
    assert page.texts("#rows .cost :first-child") == ["6", "21", "13"]
    page.click("#columns button", "bytes")
    assert page.texts("#rows .cost :first-child") == ["13", "21", "6"]
    page.click("#rows .cost", "13")
    assert roles(page) == [[14], [15], [16]]
    page.click("#listing .mark", "%mid")
    assert set(page.texts("#listing .alias")) == {"%t", "%mid"}


def test_the_url_holds_the_pick_and_back_gives_the_one_before(show):
    page = show(SAMPLES)
    page.click("#rows .cost", "21")
    page.click("#columns button", "line")
    page.click("#rows .cost", "13")
    sent, details = page.driver.current_url, page.text("#details")
    page.driver.refresh()
    assert page.text("#details") == details and page.texts("#rows .cost :first-child") == ["6", "13", "21"]
    for line in (21, 6):
        page.driver.back()
        assert page.lines(".picked") == [line]
    assert page.open(sent).text("#details") == details and page.lines(".picked") == [13]


def test_a_url_that_does_not_fit_opens_the_page_as_usual(window, write):
    nonsense = "#cost=99&value=-1&operand=999&line=x&function=9&step=999&buffer=7&arena=3&zoom=99&sort=no&hit=4"
    assert roles(window.open(write(SAMPLES).url + nonsense)) == [[4], [6], [7]]


def test_a_copy_of_a_group_has_its_own_lines_and_savings(show, write):
    assert "5 copies like this" in write(updates(5)).terminal
    page = show(updates(5))
    page.click("#rows .cost", "4")
    assert page.texts("#details .tried") == [
        "move line 5 above line 4 (tried: removes it; saves 640 B of the 4.7 KiB copied in all)",
        "use --optimize (tried: removes it, which is 640 B; saves 4.7 KiB of the 4.7 KiB copied in all)",
    ]
    assert not page.texts("#details .untried") and "one of 5 copies like this" in page.text("#details")


def test_a_copy_that_the_terminal_leaves_out_has_a_remedy(show, write):
    assert "move line 3 above" not in write(updates(3), "--top=1").terminal
    page = show(updates(3), "--top=1")
    page.click("#rows .cost", "2")
    assert page.texts("#details .tried")[0].startswith("move line 3 above line 2 (tried")


def test_what_was_not_tried_says_so_with_a_command_that_tries_it(show, monkeypatch, capsys):
    monkeypatch.setattr(remedies, "_MAX_SPARE_TRIALS", 0)
    page = show(updates(3), "--top=1", "--no-check-parallel-regions", "--deny-ops=my.op")
    page.click("#rows .cost", "2")
    assert [text.split(" (")[0] for text in page.texts("#details .tried")] == ["use --optimize"]
    assert page.text("#details .untried").startswith("Not tried")
    _, *command = shlex.split(page.text("#details code"))
    assert "--no-check-parallel-regions" in command and main(command) == 0
    assert "help: move line 3 above line 2" in capsys.readouterr().out


def test_an_operand_on_a_long_line_is_brought_into_view(show):
    page = show(updates(3, padding=" " * 400) + VIEWS)
    for line in ("4", "11", "2"):
        page.click("#rows .cost", line)
        assert page.lines(".picked") == [int(line)] and page.is_in_view("#listing .picked")
    page.click("#details button", "line 3")
    assert page.is_in_view("#listing .read")


# Totals


@pytest.mark.parametrize(("flag", "scope"), [("--function=views", "only @views"), ("--line=15", "only line 15")])
def test_filtered_totals_say_so(show, write, flag, scope):
    page = show(SAMPLES, flag)
    assert page.text("#summary").startswith("1 copy of 16 B") and page.is_in_view("#scope")
    assert page.text("#scope").startswith(f"{scope}; the whole file has 3 copies of 16 KiB")
    assert write(SAMPLES, flag).terminal.endswith(f"total: {page.text('#summary')}\nfiltered: {page.text('#scope')}\n")
    assert page.text("#functions :checked").startswith("@views")


def test_the_figures_are_the_terminals_and_add_up_by_cause(show, write):
    text = updates(4) + VIEWS.replace("%t: tensor<8xf32>", "%t: tensor<8xf32> {bufferization.writable = false}")
    page = show(text)
    causes = ["conflict: 4 copies of 3.1 KiB", "read-only: 1 copy of 16 B"]
    assert page.texts("#causes button") == causes
    assert write(text).terminal.splitlines()[-3:] == [*causes, f"total: {page.text('#summary')}"]
    assert page.texts("#rows .cost :last-child") == ["1.2 KiB", "960 B", "640 B", "320 B", "16 B"]  # 1.25 KiB
    page.click("#causes button", "read-only")
    assert page.texts("#rows .cost :last-child") == ["16 B"]
    counts = [0, 1023, 1024, 1280, 1792, 1075, 2**20 - 1, 1_025_000, 5 * 2**28, 2**52, 3 * 2**60, 2**63]
    assert page.run("return arguments[0].map((n) => size(Number(n)))", list(map(str, counts))) == list(
        map(words.size, counts)
    )


# Search


def test_a_name_is_found_whole_marked_counted_and_in_view(show):
    page = show(updates(46, padding=" " * 300), "--no-remedies")
    page.press("/")
    page.press("%4")
    assert (page.text("#hits"), page.texts("mark"), page.lines("mark")) == ("1 of 2", ["%4"], [10])
    assert page.is_in_view("mark.current")
    page.press(Keys.ENTER)
    assert (page.text("#hits"), page.lines("mark")) == ("2 of 2", [94]) and page.is_in_view("mark.current")
    page.press(Keys.SHIFT, Keys.ENTER)
    assert page.text("#hits") == "1 of 2"
    page.click("#previous")
    page.driver.refresh()
    assert page.text("#hits") == "2 of 2" and page.is_in_view("mark.current")


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("%t4*", "1 of 21"),
        ("into %t45[", "1 of 1"),
        ("%99", "No hit; %99* finds"),
        ("(.*", "No hit"),
        ("500", "The last line is 96"),
    ],
)
def test_a_search_says_what_it_found(show, query, status):
    page = show(updates(46, padding=" " * 300), "--no-remedies")
    page.press("/")
    page.press(query)
    assert page.text("#hits").startswith(status)
    assert not status.startswith("1 of") or page.is_in_view("mark.current")


def test_strings_from_the_input_stay_text_and_nothing_is_fetched(show):
    page = show(SAMPLES)
    page.click("#rows .cost", "21")
    assert MARKUP in page.text("#details") and MARKUP in page.text("#listing")
    found = "[document.images.length, 'injected' in window, performance.getEntriesByType('resource').length]"
    assert page.run(f"return {found}") == [0, False, 0]


def test_only_the_lines_in_sight_are_drawn_and_the_last_can_be_reached(show):
    page = show(ACCUMULATE + "\n" * (29_999 - ACCUMULATE.count("\n")) + "// the end", "--no-remedies")
    page.press("/")
    page.press("30000")
    assert page.text(".line.current") == "30000// the end" and len(page.texts(".line")) < 100


# Memory


def live(page) -> list[list[str]]:
    return page.run(
        "return [...document.querySelectorAll('#live .row')].map((r) => [...r.children].slice(1).map((c) => c.textContent))"
    )


def test_the_plot_follows_the_picked_copy(show):
    page = show(BUFFERS)
    assert page.text("#functions :checked") == "@small (16 B)"
    assert live(page) == [["%new", "tensor.insert", "line 13", "16 B"]]
    page.click("#listing .mark", "%a")
    assert page.text("#functions :checked") == "@large (5 KiB)"


def test_the_buffers_at_the_peak_are_listed_by_size_and_lead_to_their_lines(show):
    page = show(BUFFERS)
    page.click("#functions option", "@large")
    assert page.text("#moment") == "Live at the peak, line 3: 2 buffers, 5 KiB"
    assert live(page) == [["%a", "tensor.splat", "line 2", "4 KiB"], ["%b", "tensor.splat", "line 3", "1 KiB"]]
    page.click("#live .row", "%b")
    assert page.lines(".current") == page.lines(".picked") == [3]
    assert "live from line 3 to line 7" in page.text("#caption")


def test_a_click_on_a_band_picks_its_buffer_and_its_moment(show):
    page = show(BUFFERS, "--function=large")
    across = page.value("memory.plot.x(memory.timeline.lines.lastIndexOf(5) + 0.5) / memory.plot.canvas.clientWidth")
    page.click_plot(across, 0.45)
    assert page.lines(".picked") == [5] and [row[0] for row in live(page)] == ["%c", "%b"]
    assert page.value("memory.plot.canvas.getContext('2d').getImageData(100, 0, 600, 99).data.some(Boolean)")
    page.click("#peak")
    assert [row[0] for row in live(page)] == ["%a", "%b"]


def test_a_dynamic_peak_is_an_estimate(show):
    page = show(BUFFERS, "--function=dynamic")
    assert page.text("#peak").startswith("peak about 64 B") and "16 stands in" in page.text("#caption")


@pytest.mark.parametrize(("flag", "name"), [("--arena", "the arena"), ("--workspace", "the workspace")])
def test_the_plan_shows_each_buffer_at_its_offset(show, flag, name):
    page = show(BUFFERS, "--function=large", flag)
    page.click("#views option", f"Plan: {name} (5 KiB)")
    assert page.text("#caption").startswith("3 buffers of 7 KiB in all share 5 KiB")
    buffers = page.value("memory.timeline.buffers")
    assert [buffer["name"] for buffer in buffers] == ["%a", "%b", "%c"]
    for a, b in combinations(buffers, 2):
        assert (
            a["last"] < b["first"] or a["offset"] + a["bytes"] <= b["offset"] or b["offset"] + b["bytes"] <= a["offset"]
        )
    page.click("#live .row", "%b")
    assert page.text("#caption").endswith(f"at byte {buffers[1]['offset']:,} of {name} (5 KiB).")


def test_a_dynamic_plan_is_drawn_for_sizes_of_16(show):
    text = """func.func @f(%t: tensor<?xf32>, %x: f32, %i: index) -> (f32, f32) {
      %c0 = arith.constant 0 : index
      %n = tensor.dim %t, %c0 : tensor<?xf32>
      %m = arith.addi %n, %n : index
      %a = tensor.splat %x[%n] : tensor<?xf32>
      %b = tensor.splat %x[%m] : tensor<?xf32>
      %u = tensor.extract %a[%i] : tensor<?xf32>
      %v = tensor.extract %b[%i] : tensor<?xf32>
      return %u, %v : f32, f32
    }"""
    page = show(text, "--workspace")
    page.click("#views option", "Plan: the workspace")
    assert page.text("#caption").startswith("2 buffers of 192 B in all share 192 B if each dynamic size is 16")


def test_a_module_without_functions_has_a_page(show):
    assert show("").text("#caption") == "There is no function."


# Keys, and narrow windows


@pytest.mark.parametrize("width", [1400, 800])
def test_the_keyboard_alone_does_everything(show, width):
    page = show(BUFFERS + VIEWS, width=width)

    def tab_to(name: str) -> None:
        for _ in range(30):
            if page.focus.startswith(name):
                return
            page.press(Keys.TAB)
        raise AssertionError(f"Tab does not reach {name}")

    tab_to("listing")
    page.press(Keys.HOME, Keys.RIGHT, Keys.RIGHT)
    assert page.text("#listing .picked") == "%b" and page.is_in_view("#listing .picked")
    page.press(Keys.LEFT)
    assert page.text("#listing .picked") == "%a"
    tab_to("line")
    page.press(Keys.ENTER)
    tab_to("rows")
    page.press(Keys.END)
    assert page.lines(".picked") == [22] and page.is_in_view("#listing .picked") and page.is_in_view("#rows .current")
    page.press("p")
    assert page.lines(".picked") == [13]
    tab_to("line 14")
    page.press(Keys.ENTER)
    assert page.lines(".current") == [14] and page.focus == "line 14"
    tab_to("functions")
    page.press(Keys.UP)
    tab_to("plot")
    page.press(Keys.RIGHT, Keys.RIGHT)
    assert [row[0] for row in live(page)] == ["%c", "%b"]
    page.press(Keys.HOME)
    tab_to("live")
    page.press(Keys.DOWN, Keys.DOWN)
    assert page.lines(".picked") == [3] and page.is_in_view("#listing .picked") and page.is_in_view("#live .current")


@pytest.mark.parametrize("width", [800, 520])
def test_a_narrow_window_gives_the_ir_its_whole_width_and_cuts_nothing(show, width):
    page = show(SAMPLES, width=width)
    whole, needed, listing = page.run(
        "const { clientWidth, scrollWidth } = document.documentElement; return [clientWidth, scrollWidth, document.getElementById('listing').offsetWidth]"
    )
    assert whole == needed == listing
    assert page.run(
        "return [...document.querySelectorAll('#rows .row > *')].every((n) => n.scrollWidth <= n.clientWidth)"
    )
    page.click("#rows .cost", "13")
    assert page.is_in_view("#listing .picked")
