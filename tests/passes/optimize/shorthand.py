"""Shorthand for small tensor programs. `<4>` is `tensor<4xi32>`; `%c0`... and `%k0`... need no declaring.

%a = input <4>             distinct elements
%b = add %a, %a <4>        elementwise, into a new tensor.empty
%c = flip %b <4>           reversed, into a new tensor.empty, so never over its input
%d = bump %c <4>           adds one to each element of its destination
%z = fill %k0 <4>
%p = pad %a by 1 <4> <6>
%t = values 1 2 <2>        just these elements, in a new buffer
peek %m M4                 prints every element of a `memref<4xi32>`, for which `M4` stands
check %n                   a loop that ends, unless %n is 8
show %d <4>                prints every element
"""

import itertools
import re

_CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n%k{n} = arith.constant {n} : i32\n" for n in range(9))
_ALONE = 'indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]'
_FORMS = {
    r"(%\w+) = input (<\d+>)": r"""\1 = tensor.generate {
        ^bb0(%i$: index):
        %n$ = affine.apply affine_map<(i) -> (i * 7 + $)>(%i$)
        %e$ = arith.index_cast %n$ : index to i32
        tensor.yield %e$ : i32
        } : \2""",
    r"(%\w+) = add (\S+), (\S+) (<.+>)": r"""%out$ = like \2 \4
        \1 = linalg.add ins(\2, \3 : \4, \4) outs(%out$ : \4) -> \4""",
    r"(%\w+) = flip (\S+) (<.+>)": rf"""%out$ = like \2 \3
        %size$ = tensor.dim \2, %c0 : \3
        \1 = linalg.generic {{{_ALONE}}} outs(%out$ : \3) {{
        ^bb0(%old$: i32):
        %i$ = linalg.index 0 : index
        %j$ = affine.apply affine_map<(i, n) -> (n - 1 - i)>(%i$, %size$)
        %e$ = tensor.extract \2[%j$] : \3
        %new$ = arith.addi %e$, %k3 : i32
        linalg.yield %new$ : i32
        }} -> \3""",
    r"(%\w+) = bump (\S+) (<.+>)": rf"""\1 = linalg.generic {{{_ALONE}}} outs(\2 : \3) {{
        ^bb0(%old$: i32):
        %new$ = arith.addi %old$, %k1 : i32
        linalg.yield %new$ : i32
        }} -> \3""",
    r"(%\w+) = fill (\S+) (<.+>)": r"""%out$ = tensor.empty() : \3
        \1 = linalg.fill ins(\2 : i32) outs(%out$ : \3) -> \3""",
    r"(%\w+) = pad (\S+) by (\S+) (<.+>) (<.+>)": r"""\1 = tensor.pad \2 low[\3] high[\3] {
        ^bb0(%i$: index):
        tensor.yield %k7 : i32
        } : \4 to \5""",
    r"show (\S+) (<.+>)": r"""%size$ = tensor.dim \1, %c0 : \2
        scf.for %i$ = %c0 to %size$ step %c1 {
        %e$ = tensor.extract \1[%i$] : \2
        vector.print %e$ : i32
        }""",
    r"peek (\S+) M(\d+)": r"""scf.for %i$ = %c0 to %c\2 step %c1 {
        %e$ = memref.load \1[%i$] : memref<\2xi32>
        vector.print %e$ : i32
        }""",
    r"check (%\w+)": r"""scf.while : () -> () {
        %again$ = arith.cmpi eq, \1, %c8 : index
        scf.condition(%again$)
        } do {
        scf.yield
        }""",
    r"(%\w+) = like (\S+) <\?>": r"\1_size = tensor.dim \2, %c0 : <?>\n\1 = tensor.empty(\1_size) : <?>",
    r"(%\w+) = like \S+ (<.+>)": r"\1 = tensor.empty() : \2",
}


def expand(text: str) -> str:
    """Text with no function is the body of `@main`."""
    if "func.func" not in text:
        text = f"func.func @main() {{\n{text}\nreturn\n}}"
    text = re.sub(
        r"values ([\d ]+) (<\d+>)", lambda match: f"tensor.from_elements {_elements(match[1])} : {match[2]}", text
    )
    serials = map(str, itertools.count())
    for pattern, form in _FORMS.items():
        text = re.sub(pattern, lambda match, form=form: match.expand(form).replace("$", next(serials)), text)
    text = re.sub(r"func\.func .*\{\n", lambda header: header[0] + _CONSTANTS, text)
    text = re.sub(r"\bM(\d+)\b", r"memref<\1xi32>", text)
    return re.sub(r"(?<!\w)<([\d?x]+)>", r"tensor<\1xi32>", text)


def _elements(digits: str) -> str:
    return ", ".join(f"%k{digit}" for digit in digits.split())
