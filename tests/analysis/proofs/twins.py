"""Kernels that only arithmetic puts in place, each with a near miss that would go wrong in place.

`{safe|unsafe}` marks where the two differ. A kernel takes `%t`, a vector of 24, or `%m`, a 6x4 matrix, and
the run-time integers `%a`, `%b` and `%n`. It gives the tensor `%r`, and prints whatever else it computes.
"""

import re
from typing import NamedTuple

V, M = "tensor<24xi32>", "tensor<6x4xi32>"


class Twins(NamedTuple):
    body: str
    a: int = 0
    b: int = 0
    n: int = 6

    def program(self, is_safe: bool) -> str:
        body = re.sub(r"\{([^{}|]*)\|([^{}|]*)\}", r"\1" if is_safe else r"\2", self.body)
        name, type_ = ("%m", M) if re.search(r"%m\b", body) else ("%t", V)
        given, back = ("%s", "%u") if name == "%m" else ("%v", "%r")
        constants = "\n".join(f"%c{k} = arith.constant {k} : index" for k in (0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 24))
        return f"""
        func.func @kernel({name}: {type_}, %a: index, %b: index, %n: index) -> {type_} {{
          {constants}
          %k = arith.constant 100 : i32
          {body}
          return %r : {type_}
        }}
        func.func @main() {{
          {constants}
          %a = arith.constant {self.a} : index
          %b = arith.constant {self.b} : index
          %n = arith.constant {self.n} : index
          %v = tensor.generate {{
          ^bb0(%i: index):
            %x = affine.apply affine_map<(i) -> ((i * 7 + 3) mod 29 + 1)>(%i)
            %y = arith.index_cast %x : index to i32
            tensor.yield %y : i32
          }} : {V}
          {f"%s = tensor.expand_shape %v [[0, 1]] output_shape [6, 4] : {V} into {M}" * (name == "%m")}
          %r = func.call @kernel({given}, %a, %b, %n) : ({type_}, index, index, index) -> {type_}
          {f"%u = tensor.collapse_shape %r [[0, 1]] : {M} into {V}" * (name == "%m")}
          scf.for %i = %c0 to %c24 step %c1 {{
            %x = tensor.extract {back}[%i] : {V}
            vector.print %x : i32
          }}
          return
        }}"""


def show(tensor: str, at: str, type_: str = V) -> str:
    return f"%shown = tensor.extract {tensor}[{at}] : {type_}\nvector.print %shown : i32"


def total(tensor: str, type_: str) -> str:
    """Prints the sum of a tensor's elements, read by one op."""
    dims = ", ".join(f"d{k}" for k in range(type_.count("x")))
    kinds = ", ".join(['"reduction"'] * type_.count("x"))
    return f"""
    %none = tensor.from_elements %k : tensor<i32>
    %sum = linalg.generic {{indexing_maps = [affine_map<({dims}) -> ({dims})>, affine_map<({dims}) -> ()>], iterator_types = [{kinds}]}}
        ins({tensor} : {type_}) outs(%none : tensor<i32>) {{
    ^bb0(%term: i32, %so_far: i32):
      %more = arith.addi %term, %so_far : i32
      linalg.yield %more : i32
    }} -> tensor<i32>
    {show("%sum", "", "tensor<i32>")}"""


def loop(body: str, bounds: str = "%c0 to %n step %c1", init: str = "%t") -> str:
    """The body makes `%u` from `%cur`."""
    type_ = M if init == "%m" else V
    return f"%r = scf.for %i = {bounds} iter_args(%cur = {init}) -> {type_} {{\n{body}\nscf.yield %u : {type_}\n}}"


def elements(indices: str, write: str = "%w", read: str = "%x") -> str:
    """Write one element, then read one of the old value."""
    return f"{indices}\n%r = tensor.insert %k into %t[{write}] : {V}\n{show('%t', read)}"


def guarded(condition: str, body: str) -> str:
    return f"{condition}\n%r = scf.if %ok -> {V} {{\n{body.replace('%r =', '%u =')}\nscf.yield %u : {V}\n}} else {{\nscf.yield %t : {V}\n}}"


def square(source: str, target: str, size: str = "4") -> str:
    """`%sq` is the square of a tile of `%t`, in a tile of `%cur`."""
    tile = f"tensor<{size if size.isdigit() else '?'}xi32>"
    return f"""
    %src = tensor.extract_slice %t[{source}] [{size}] [1] : {V} to {tile}
    %dst = tensor.extract_slice %cur[{target}] [{size}] [1] : {V} to {tile}
    %sq = linalg.mul ins(%src, %src : {tile}, {tile}) outs(%dst : {tile}) -> {tile}"""


def tile(source: str, target: str, size: str = "4") -> str:
    part = f"tensor<{size if size.isdigit() else '?'}xi32>"
    return f"{square(source, target, size)}\n%u = tensor.insert_slice %sq into %cur[{target}] [{size}] [1] : {part} into {V}"


def step_on(read: str, write: str = "%i") -> str:
    return f"%old = tensor.extract %t[{read}] : {V}\n%new = arith.addi %old, %k : i32\n%u = tensor.insert %new into %cur[{write}] : {V}"


def strided(offset: str, stride: str, at: str, index: str = "%c2") -> str:
    """Write element `%at`, then read one element of a window of the old value."""
    view = f"%view = tensor.extract_slice %t[{offset}] [3] [{stride}] : {V} to tensor<3xi32>"
    return f"{at}\n{view}\n%r = tensor.insert %k into %t[%at] : {V}\n{show('%view', index, 'tensor<3xi32>')}"


PUT_ROW = f"%row = arith.constant dense<50> : vector<4xi32>\n%u = vector.transfer_write %row, %cur[%i, %c0] {{in_bounds = [true]}} : vector<4xi32>, {M}"

TWINS = {
    "stencil reads ahead": Twins(
        loop(f"%j = {{arith.addi|arith.subi}} %i, %c1 : index\n{step_on('%j')}", "%c1 to %n step %c1")
    ),
    "stencil reads any distance ahead": Twins(
        loop(f"%d = {{arith.remui %a, %c4|arith.remsi %a, %c4}} : index\n%j = arith.addi %i, %d : index\n{step_on('%j')}", "%c1 to %n step %c1"),
        a=-1,
    ),
    "stencil runs backwards": Twins(
        loop(f"%w = arith.subi %n, %i : index\n%j = {{arith.subi|arith.addi}} %w, %c1 : index\n{step_on('%j', '%w')}")
    ),
    "stencil in two dimensions": Twins(
        loop(
            f"""%u = scf.for %j = %c1 to %c3 step %c1 iter_args(%in = %cur) -> {M} {{
              %below = {{arith.addi %i, %c1|arith.addi %i, %c0}} : index
              %left = arith.subi %j, %c1 : index
              %old = tensor.extract %m[%below, %left] : {M}
              %put = tensor.insert %old into %in[%i, %j] : {M}
              %twice = arith.addi %old, %old : i32
              %next = tensor.insert %twice into %put[%i, %j] : {M}
              scf.yield %next : {M}
            }}""",
            init="%m",
        ),
        n=5,
    ),
    "compaction reads twice as far on": Twins(
        loop(f"%j = {{arith.muli|arith.divui}} %i, %c2 : index\n{step_on('%j')}")
    ),
    "loop step skips the elements read": Twins(
        loop(f"%j = arith.subi %i, {{%c1|%c2}} : index\n{step_on('%j')}", "%c2 to %n step %c2")
    ),
    "cache reads the old rows": Twins(
        loop(
            f"""{PUT_ROW}
            %rows = {{arith.minui %i, %n|arith.addi %i, %c1}} : index
            %past = tensor.extract_slice %cur[0, 0] [%rows, 4] [1, 1] : {M} to tensor<?x4xi32>
            {total("%past", "tensor<?x4xi32>")}""",
            init="%m",
        )
    ),
    "cache reads the prompt of its init": Twins(
        f"%prompt = tensor.extract_slice %m[0, 0] [{{%a|%b}}, 4] [1, 1] : {M} to tensor<?x4xi32>\n"
        + loop(f"{PUT_ROW}\n{total('%prompt', 'tensor<?x4xi32>')}", "%a to %n step %c1", "%m"),
        a=2,
        b=3,
    ),
    "cache reads the old rows in an inner loop": Twins(
        loop(
            f"""{PUT_ROW}
            %end = arith.addi %i, {{%c0|%c1}} : index
            scf.for %j = %c0 to %end step %c1 {{
              {show("%cur", "%j, %c1", M)}
            }}""",
            init="%m",
        )
    ),
    "triangular update keeps the pivot row": Twins(
        loop(
            f"""%pivot = tensor.extract_slice %cur[%i, 0] [1, 4] [1, 1] : {M} to tensor<4xi32>
            %first = arith.addi %i, {{%c1|%c0}} : index
            %u = scf.for %j = %first to %n step %c1 iter_args(%in = %cur) -> {M} {{
              %row = tensor.extract_slice %in[%j, 0] [1, 4] [1, 1] : {M} to tensor<4xi32>
              %more = linalg.add ins(%row, %pivot : tensor<4xi32>, tensor<4xi32>) outs(%row : tensor<4xi32>) -> tensor<4xi32>
              %next = tensor.insert_slice %more into %in[%j, 0] [1, 4] [1, 1] : tensor<4xi32> into {M}
              scf.yield %next : {M}
            }}""",
            init="%m",
        )
    ),
    "upper triangle mirrors the lower": Twins(
        loop(
            f"""%u = scf.for %j = {{%i|%c0}} to %n step %c1 iter_args(%in = %cur) -> {M} {{
              %old = tensor.extract %m[%j, %i] : {M}
              %next = tensor.insert %old into %in[%i, %j] : {M}
              scf.yield %next : {M}
            }}""",
            init="%m",
        ),
        n=4,
    ),
    "ring of a power of two": Twins(
        elements("%l = arith.addi %a, %c1 : index\n%w = arith.remui %l, {%c4|%c3} : index\n%x = arith.remui %a, {%c4|%c3} : index"),
        a=-1,  # the sum wraps, and 2^64 - 1 is a multiple of 3
    ),
    "ring by mask": Twins(
        elements("%l = arith.addi %a, {%c3|%c8} : index\n%w = arith.andi %l, %c7 : index\n%x = arith.andi %a, %c7 : index"),
        a=13,
    ),
    "ring by xor": Twins(elements("%w = {arith.xori|arith.ori} %a, %c1 : index", read="%a"), a=1),
    "ring of a run-time depth": Twins(
        guarded(
            "%ok = arith.cmpi {sgt|sge} , %b, %c1 : index",
            elements("%x = arith.remui %a, %b : index\n%l = arith.addi %x, %c1 : index\n%w = arith.remui %l, %b : index"),
        ),
        a=5,
        b=1,
    ),
    "ring of a run-time depth in a loop": Twins(
        "%depth = arith.maxsi %b, {%c2|%c1} : index\n"
        + loop(
            f"""%l = arith.addi %i, %c1 : index
            %w = arith.remsi %l, %depth : index
            %x = arith.remsi %i, %depth : index
            %u = tensor.insert %k into %cur[%w] : {V}
            {show("%cur", "%x")}"""
        ),
        b=1,
    ),
    "even and odd elements": Twins(
        elements("%w = arith.shli %a, %c1 : index\n%e = arith.muli %b, {%c2|%c3} : index\n%x = arith.addi %e, %c1 : index"),
        a=2,
        b=1,
    ),
    "red and black of a run-time stride": Twins(
        guarded(
            "%ok = arith.cmpi {sgt|sge}, %b, %c1 : index",
            f"""%red = tensor.extract_slice %t[0] [%n] [%b] : {V} to tensor<?xi32>
            %black = tensor.extract_slice %t[1] [%n] [%b] : {V} to tensor<?xi32>
            %new = linalg.fill ins(%k : i32) outs(%red : tensor<?xi32>) -> tensor<?xi32>
            {total("%black", "tensor<?xi32>")}
            %r = tensor.insert_slice %new into %t[0] [%n] [%b] : tensor<?xi32> into {V}""",
        ),
        b=1,
    ),
    "tiles with a remainder": Twins(
        loop(
            f"%size = affine.min affine_map<(i)[n] -> ({{4|5}}, n - i)>(%i)[%n]\n{tile('%i', '%i', '%size')}",
            "%c0 to %n step %c4",
        ),
        n=22,
    ),
    "tiles of a run-time size": Twins(
        loop(
            f"%size = affine.min affine_map<(i)[n, s] -> ({{s|s + 1}}, n - i)>(%i)[%n, %b]\n{tile('%i', '%i', '%size')}",
            "%c0 to %n step %b",
        ),
        b=5,
        n=22,
    ),
    "tiles by number": Twins(loop(f"%o = arith.muli %i, {{%c4|%c3}} : index\n{tile('%o', '%o')}")),
    "tiles of a run-time size by number": Twins(
        loop(f"%o = arith.muli %i, {{%b|%a}} : index\n{tile('%o', '%o', '%b')}"), a=2, b=3
    ),
    "tile offsets wrap": Twins(
        "%big = arith.constant {4|4611686018427387904} : index\n"
        + loop(f"%s = arith.muli %i, %big : index\n%o = arith.muli %s, %c4 : index\n{tile('%o', '%o')}"),
        n=2,
    ),
    "forall reads its own tile of the init": Twins(
        f"""%r = scf.forall (%i) in (%n) shared_outs(%cur = %t) -> {V} {{
          %o = affine.apply affine_map<(i) -> (i * 4)>(%i)
          %p = affine.apply affine_map<(i) -> (i * 4 + {{0|4}})>(%i)
          {square("%p", "%o")}
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %sq into %cur[%o] [4] [1] : tensor<4xi32> into {V}
          }}
        }}""",
        n=5,
    ),
    "forall delinearizes its index": Twins(
        f"""%r = scf.forall (%i) in (6) shared_outs(%cur = %m) -> {M} {{
          %y, %x = affine.delinearize_index %i into (3, 2) : index, index
          %row = affine.linearize_index [%y, %c0] by (3, 2) : index
          %column = affine.linearize_index [%x, %c0] by (2) : index
          %src = tensor.extract_slice %m[%row, {{%column|%x}}] [2, 2] [1, 1] : {M} to tensor<2x2xi32>
          %dst = tensor.extract_slice %cur[%row, %column] [2, 2] [1, 1] : {M} to tensor<2x2xi32>
          %sq = linalg.mul ins(%src, %src : tensor<2x2xi32>, tensor<2x2xi32>) outs(%dst : tensor<2x2xi32>) -> tensor<2x2xi32>
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %sq into %cur[%row, %column] [2, 2] [1, 1] : tensor<2x2xi32> into {M}
          }}
        }}"""
    ),
    "elements that differ": Twins(guarded("%ok = arith.cmpi {ne|sle}, %a, %b : index", elements("", "%a", "%b"))),
    "both of two conditions": Twins(
        guarded(
            "%p = arith.cmpi slt, %a, %n : index\n%q = arith.cmpi sle, %n, %b : index\n%ok = {arith.andi|arith.ori} %p, %q : i1",
            elements("", "%a", "%b"),
        )
    ),
    "window below a bound": Twins(
        guarded(
            "%ok = arith.cmpi {sle|sge}, %a, %b : index",
            f"""%head = tensor.extract_slice %t[0] [%a] [1] : {V} to tensor<?xi32>
            %r = tensor.insert %k into %t[%b] : {V}
            {total("%head", "tensor<?xi32>")}""",
        ),
        a=4,
        b=3,
    ),
    "branch that dominates": Twins(
        f"""%same = arith.cmpi {{eq|slt}}, %a, %b : index
        cf.cond_br %same, ^end(%t : {V}), ^differ
        ^differ:
          cf.br ^update
        ^update:
          %u = tensor.insert %k into %t[%a] : {V}
          {show("%t", "%b")}
          cf.br ^end(%u : {V})
        ^end(%r: {V}):"""
    ),
    "default of a switch": Twins(
        f"""%flag = arith.index_cast %a : index to i32
        cf.switch %flag : i32, [default: ^update, {{4|5}}: ^end(%t : {V})]
        ^update:
          %u = tensor.insert %k into %t[%a] : {V}
          {show("%t", "%c4")}
          cf.br ^end(%u : {V})
        ^end(%r: {V}):""",
        a=4,
    ),
    "write and read under opposite conditions": Twins(
        guarded("%ok = arith.cmpi eq, %a, %b : index", f"%r = linalg.fill ins(%k : i32) outs(%t : {V}) -> {V}")
        + f"\n%other = arith.cmpi {{ne|sle}}, %a, %b : index\nscf.if %other {{\n{total('%t', V)}\n}}"
    ),
    "narrow integers wrap": Twins(
        elements(
            """%s = arith.index_cast %a : index to {i16|i8}
            %h = arith.constant 64 : {i16|i8}
            %p = arith.addi %s, %h : {i16|i8}
            %q = arith.addi %p, %h : {i16|i8}
            %y = arith.addi %q, %h : {i16|i8}
            %z = arith.addi %y, %h : {i16|i8}
            %x = arith.index_cast %z : {i16|i8} to index
            %w = arith.index_cast %s : {i16|i8} to index
            %low = arith.remui %x, %c24 : index""",
            read="%low",
        ),
        a=3,
    ),
    "signed and unsigned comparisons": Twins(
        guarded(
            "%ok = arith.cmpi {ult|slt}, %a, %c4 : index",
            elements("%w = arith.addi %a, %c5 : index", read="%c4"),
        ),
        a=-1,
    ),
    "vectors side by side": Twins(
        f"""%v = arith.constant dense<50> : vector<4xi32>
        %w = arith.muli %a, %c8 : index
        %e = arith.muli %b, %c8 : index
        %x = arith.addi %e, {{%c4|%c5}} : index
        %r = vector.transfer_write %v, %t[%w] : vector<4xi32>, {V}
        %old = vector.transfer_read %t[%x], %k : {V}, vector<4xi32>
        %sum = vector.reduction <add>, %old : vector<4xi32> into i32
        vector.print %sum : i32""",
        a=1,
    ),
    "slice of which one element is read": Twins(
        loop(
            f"""%o = arith.subi %i, %c1 : index
            %s = tensor.extract_slice %t[%o] [4] [1] : {V} to tensor<4xi32>
            %inner = tensor.extract_slice %s[{{1|0}}] [2] [2] : tensor<4xi32> to tensor<2xi32>
            %old = tensor.extract %inner[%a] : tensor<2xi32>
            %new = arith.addi %old, %k : i32
            %u = tensor.insert %new into %cur[%i] : {V}""",
            "%c1 to %n step %c1",
        )
    ),
    "element seen through a reshape": Twins(
        f"""%grid = tensor.expand_shape %t [[0, 1]] output_shape [6, 4] : {V} into {M}
        %w = arith.muli %a, %c4 : index
        %r = tensor.insert %k into %t[%w] : {V}
        {show("%grid", "%b, {%c1|%c0}", M)}"""
    ),
    "write within a hole": Twins(
        f"""%j = arith.remui %b, {{%c4|%c5}} : index
        %w = arith.addi %a, %j : index
        %u = tensor.insert %k into %t[%w] : {V}
        {total("%u", V)}
        %v = arith.constant dense<50> : vector<4xi32>
        %r = vector.transfer_write %v, %t[%a] {{in_bounds = [true]}} : vector<4xi32>, {V}""",
        b=4,
    ),
    "reversal asks the iter_arg for its size": Twins(
        f"""%d = tensor.extract_slice %t[0] [%n] [1] : {V} to tensor<?xi32>
        %half = arith.divui %n, {{%c2|%c1}} : index
        %e = scf.for %i = %c0 to %half step %c1 iter_args(%cur = %d) -> tensor<?xi32> {{
          %size = tensor.dim %cur, %c0 : tensor<?xi32>
          %j = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%size]
          %left = tensor.extract %d[%i] : tensor<?xi32>
          %right = tensor.extract %d[%j] : tensor<?xi32>
          %sum = arith.addi %left, %right : i32
          %put = tensor.insert %sum into %cur[%i] : tensor<?xi32>
          %u = tensor.insert %left into %put[%j] : tensor<?xi32>
          scf.yield %u : tensor<?xi32>
        }}
        %r = tensor.insert_slice %e into %t[0] [%n] [1] : tensor<?xi32> into {V}"""
    ),
    "size of an iter_arg that shrinks": Twins(
        f"""%d = tensor.extract_slice %t[0] [%c6] [1] : {V} to tensor<?xi32>
        %r, %e = scf.for %i = %c0 to %c2 step %c1 iter_args(%cur = %t, %part = %d) -> ({V}, tensor<?xi32>) {{
          %size = tensor.dim %part, %c0 : tensor<?xi32>
          %u = tensor.insert %k into %cur[%size] : {V}
          {show("%cur", "%c4")}
          %less = tensor.extract_slice %part[0] [{{%c6|%c4}}] [1] : tensor<?xi32> to tensor<?xi32>
          scf.yield %u, %less : {V}, tensor<?xi32>
        }}"""
    ),
    "rows of a run-time length, flattened": Twins(
        "%length = arith.minui %b, %c6 : index\n" + loop(
            f"""%u = scf.for %j = %c0 to %length step %c1 iter_args(%in = %cur) -> {V} {{
              %x = affine.apply affine_map<(i, j)[n] -> (i * n + j)>(%i, %j)[{{%length|%a}}]
              %old = tensor.extract %t[%x] : {V}
              %new = arith.addi %old, %k : i32
              %next = tensor.insert %new into %in[%x] : {V}
              scf.yield %next : {V}
            }}""",
            "%c0 to %c4 step %c1",
        ),
        a=2,
        b=3,
    ),
    "counter carried by a loop": Twins(
        f"""%r, %last = scf.for %i = %c0 to %n step %c1 iter_args(%cur = %t, %p = %c1) -> ({V}, index) {{
          {step_on("%p")}
          %q = arith.addi %p, {{%c2|%c0}} : index
          scf.yield %u, %q : {V}, index
        }}"""
    ),
    "while loop that counts": Twins(
        f"""%r, %last = scf.while (%in = %t, %p = %c1) : ({V}, index) -> ({V}, index) {{
          %go = arith.cmpi slt, %p, %n : index
          scf.condition(%go) %in, %p : {V}, index
        }} do {{
        ^bb0(%cur: {V}, %i: index):
          %j = {{arith.addi|arith.subi}} %i, %c1 : index
          {step_on("%j")}
          %q = arith.addi %i, %c1 : index
          scf.yield %u, %q : {V}, index
        }}"""
    ),
    "reversed window": Twins(
        strided("%a", "-1", "%d = arith.remui %n, %c4 : index\n%e = arith.addi %a, %c1 : index\n%at = {arith.addi %e|arith.subi %a}, %d : index"), a=5
    ),
    "window with a run-time stride of either sign": Twins(
        guarded("%ok = arith.cmpi {sge|ne}, %b, %c0 : index", strided("%c8", "%b", "%at = arith.constant 6 : index")), b=-1
    ),
    "window with a run-time stride that may be zero": Twins(
        guarded("%ok = arith.cmpi {sgt|sge}, %b, %c0 : index", strided("%c8", "%b", "%at = arith.constant 8 : index", "%c1"))
    ),
    "while loop stays below its bound": Twins(
        f"""%r, %last = scf.while (%in = %t, %p = %c1) : ({V}, index) -> ({V}, index) {{
          %go = arith.cmpi {{slt|sle}}, %p, %n : index
          scf.condition(%go) %in, %p : {V}, index
        }} do {{
        ^bb0(%cur: {V}, %i: index):
          %u = tensor.insert %k into %cur[%i] : {V}
          %q = arith.muli %i, %c2 : index
          scf.yield %u, %q : {V}, index
        }}
        {show("%t", "%n")}""",
        n=8,
    ),
}  # fmt: skip
