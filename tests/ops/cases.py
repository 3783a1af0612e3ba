"""The cases of this folder's `.mlir` files, which `// -----` separates.

    // PRINTS: 1 9 3 4 | 1 2 3 4
    // COPIES: 1, ALLOCS: 1
    func.func @a_name_that_states_the_behaviour(%t: tensor<4xi32>, %c1: index, %k9: i32) -> ...

The last function is called, and its results are printed. Its first tensor argument holds 1, 2, 3, ... in row-major
order, its second 11, 12, 13, ..., and so on; a dynamic size is 4. A scalar argument is the number in its name.
The counts are of the ops in the bufferized case. `// NOT: route` names a route that cannot express the case.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path

from iree.compiler import ir

DYNAMIC_SIZE = 4


@dataclass
class Case:
    file: str
    text: str

    @property
    def name(self):
        return re.findall(r"^func\.func @(\w+)", self.text, re.MULTILINE)[-1]

    @property
    def prints(self):
        return re.search(r"// PRINTS:(.*)", self.text)[1].replace("|", " ").split()

    @property
    def counts(self):
        return tuple(map(int, re.search(r"// COPIES: (\d+), ALLOCS: (\d+)", self.text).groups()))

    @cached_property
    def program(self):
        """The case, and a `@main` after it."""
        names = re.findall(r"%(\w+):", self.text.partition(f"func.func @{self.name}(")[2].partition("\n")[0])
        with ir.Context():
            signature = list(ir.Module.parse(self.text).body.operations)[-1].attributes["function_type"].value
            lines, tensors = [], 0
            for name, type_ in zip(names, signature.inputs, strict=True):
                is_tensor = isinstance(type_, ir.RankedTensorType)
                lines.append(_counting(name, type_, 10 * tensors + 1) if is_tensor else _scalar(name, type_))
                tensors += is_tensor
            results = [f"%result{k}" for k in range(len(signature.results))]
            lines.append(f"{', '.join(results)} = call @{self.name}({', '.join(f'%{n}' for n in names)}) : {signature}")
            lines += map(_printing, results, signature.results)
        return "\n".join([self.text, "func.func @main() {", *lines, "return", "}"])


def read_cases():
    files = sorted(Path(__file__).parent.glob("*.mlir"))
    return [Case(file.stem, text) for file in files for text in file.read_text().split("// -----\n")]


def _scalar(name, type_):
    if name in ("true", "false"):
        return f"%{name} = arith.constant {name}"
    return f"%{name} = arith.constant {name[1:]}{'.0' * isinstance(type_, ir.FloatType)} : {type_}"


def _counting(name, type_, first):
    sizes = [DYNAMIC_SIZE if size < 0 else size for size in type_.shape]
    dims, element = [f"d{k}" for k in range(type_.rank)], type_.element_type
    position = " + ".join([*(f"{dim} * {prod(sizes[k + 1 :])}" for k, dim in enumerate(dims)), str(first)])
    convert = "arith.sitofp" if isinstance(element, ir.FloatType) else "arith.trunci"
    return f"""%{name}.size = arith.constant {DYNAMIC_SIZE} : index
    %{name} = tensor.generate {", ".join(f"%{name}.size" for size in type_.shape if size < 0)} {{
    ^bb0({", ".join(f"%in.{dim}: index" for dim in dims)}):
      %in.0 = affine.apply affine_map<({", ".join(dims)}) -> ({position})>({", ".join(f"%in.{dim}" for dim in dims)})
      %in.1 = arith.index_cast %in.0 : index to i64
      %in.2 = {convert} %in.1 : i64 to {element}
      tensor.yield %in.2 : {element}
    }} : {type_}"""


def _printing(value, type_):
    if not isinstance(type_, ir.RankedTensorType):
        return f"vector.print {value} : {type_}"
    lines = [f"{value}.zero = arith.constant 0 : index", f"{value}.one = arith.constant 1 : index"]
    for dim in range(type_.rank):
        lines.append(f"{value}.d{dim} = arith.constant {dim} : index")
        lines.append(f"{value}.n{dim} = tensor.dim {value}, {value}.d{dim} : {type_}")
        lines.append(f"scf.for {value}.i{dim} = {value}.zero to {value}.n{dim} step {value}.one {{")
    indices = ", ".join(f"{value}.i{dim}" for dim in range(type_.rank))
    lines.append(f"{value}.element = tensor.extract {value}[{indices}] : {type_}")
    return "\n".join([*lines, f"vector.print {value}.element : {type_.element_type}", "}" * type_.rank])
