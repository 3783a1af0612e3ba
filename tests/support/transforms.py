"""Scripts in MLIR's transform dialect that tile, fuse, distribute and vectorize."""

import functools
import tempfile
from collections.abc import Sequence
from typing import IO

_OP = "!transform.any_op"
VECTORIZE = f"transform.structured.vectorize %x : {_OP}"

Step = tuple[str, str]  # what `transform.structured.match` looks for, and what is done to each such op, `%x`


def tiling(how: str, *sizes: int) -> str:
    loops = 1 if how == "tile_using_forall" else sum(size > 0 for size in sizes)
    results = ", ".join([_OP] * (1 + loops))
    return f"%t:{1 + loops} = transform.structured.{how} %x tile_sizes {list(sizes)} : ({_OP}) -> ({results})"


def transform_flags(steps: Sequence[Step]) -> tuple[str, str]:
    """The flags with which mlir-opt takes these steps. An op that refuses one stays as it is."""
    return f"--transform-preload-library=transform-library-paths={_library(*steps).name}", "--transform-interpreter"


@functools.cache
def _library(*steps: Step) -> IO[str]:
    """The script. The cache keeps its file alive until the process exits."""
    file = tempfile.NamedTemporaryFile("w", suffix=".mlir")  # noqa: SIM115
    file.write(f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {_OP} {{transform.readonly}}) {{
        {"".join(_step(*step) for step in steps)}
        transform.yield
      }}
    }}""")
    file.flush()
    return file


def _step(matcher: str, action: str) -> str:
    return f"""transform.sequence %root : {_OP} failures(suppress) {{
    ^bb0(%module: {_OP}):
      %ops = transform.structured.match {matcher} in %module : ({_OP}) -> {_OP}
      transform.foreach %ops : {_OP} {{
      ^bb0(%op: {_OP}):
        transform.sequence %op : {_OP} failures(suppress) {{
        ^bb0(%x: {_OP}):
          {action}
        }}
      }}
    }}
    """
