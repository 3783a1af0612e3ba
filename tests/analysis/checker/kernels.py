"""Small functions with every operand in place. `{safe|unsafe}` marks what parts a right one from a wrong one."""

import re

import inplace

_TYPES = {"T": "tensor<8xi32>", "H": "tensor<4xi32>", "D": "tensor<?xi32>", "M": "tensor<2x4xi32>"}
_ID = "affine_map<(i) -> (i)>"
_HELPERS = """
ml_program.global private mutable @state(dense<0> : T) : T
func.func private @external(T) -> T
func.func private @looks(T {bufferization.access = "read"})
func.func private @touches(T)
func.func private @pair(T {bufferization.access = "read"}, T {bufferization.access = "read"}) -> (T, T)
func.func @reader(%t: T, %i: index) -> i32 { %x = tensor.extract %t[%i] : T  return %x : i32 }
func.func @writer(%t: T, %i: index) -> i32 {
  %k = arith.constant 1 : i32  %u = tensor.insert %k into %t[%i] : T  %x = tensor.extract %u[%i] : T  return %x : i32 }
func.func @same(%t: T) -> T { return %t : T }
func.func @constant() -> T { %t = arith.constant dense<1> : T  return %t : T }
func.func @fresh(%k: i32) -> T { %t = tensor.splat %k : T  return %t : T }
func.func @halves(%k: i32) -> (H, H) { %t = tensor.splat %k : T
  %a = tensor.extract_slice %t[0][4][1] : T to H  %b = tensor.extract_slice %t[4][4][1] : T to H  return %a, %b : H, H }
func.func @overlapping(%k: i32) -> (H, H) { %t = tensor.splat %k : T
  %a = tensor.extract_slice %t[0][4][1] : T to H  %b = tensor.extract_slice %t[3][4][1] : T to H  return %a, %b : H, H }
func.func @fill_both(%a: T, %b: T, %k: i32, %i: index) -> i32 {
  %zero = arith.constant 0 : i32
  %x = linalg.fill ins(%k : i32) outs(%a : T) -> T  %y = linalg.fill ins(%zero : i32) outs(%b : T) -> T
  %r = tensor.extract %x[%i] : T  return %r : i32 }
func.func @rotate(%a: T, %b: T, %c: i1, %k: i32) {
  scf.if %c { func.call @rotate(%b, %a, %c, %k) : (T, T, i1, i32) -> () }
  else { %f = linalg.fill ins(%k : i32) outs(%a : T) -> T }
  return }
"""


def expand(text: str) -> str:
    """`T`, `H`, `D` and `M` are types. `fill %r = %t : T` overwrites a tensor, and `read %t[%i] : T` prints an element."""
    text = re.sub(r"fill (%\w+) = (%[\w#]+) : (\w)", r"\1 = linalg.fill ins(%k : i32) outs(\2 : \3) -> \3", text)
    text = re.sub(r"\bread (%.*) : (\w)$", lambda m: f"%x{m.start()} = tensor.extract {m[1]} : {m[2]}  vector.print %x{m.start()} : i32", text, flags=re.M)  # fmt: skip
    return re.sub(r"\b[THDM]\b", lambda match: _TYPES[match[0]], text)


def program(body: str, is_safe: bool = True) -> str:
    body = re.sub(r"\{([^{}|]*)\|([^{}|]*)\}", r"\1" if is_safe else r"\2", body)
    constants = "  ".join(f"%c{k} = arith.constant {k} : index" for k in range(9))
    head = "func.func @kernel(%t: T, %u: T, %d: D, %k: i32, %i: index, %n: index, %c: i1) {"
    return expand(f"{_HELPERS * ('@' in body)}{head}\n{constants}\n{body}\nreturn }}")


def all_in_place(body: str, is_safe: bool = True) -> str:
    annotated = inplace.analyze(program(body, is_safe), bufferize_function_boundaries=True).annotated()
    return annotated.replace('"false"', '"true"').replace("__inplace_copies_result__", "was_copied")


def _tiles(inner: str, trips: int = 2, after: str = "read %r[%i] : T") -> str:
    return f"""%r = scf.forall (%p) in ({trips}) shared_outs(%s = %t) -> T {{
      %o = arith.muli %p, %c4 : index
      %own = tensor.extract_slice %s[%o][4][1] : T to H
      {inner}
      scf.forall.in_parallel {{ tensor.parallel_insert_slice %f into %s[%o][4][1] : H into T }}
    }}
    {after}"""


# By name: the kind of counterexample that the unsafe form has, and the body.
KERNELS = {
    "read before the write": ("conflict", "{read %t[%i] : T|}\nfill %f = %t : T\n{|read %t[%i] : T}"),
    "undefined contents": ("conflict", "%e = {tensor.empty()|tensor.splat %k} : T\nfill %f = %e : T\nread %e[%i] : T"),
    "another element": ("conflict", "%j = arith.addi %i, {%c1|%c0} : index\n%w = tensor.insert %k into %t[%i] : T\nread %t[%j] : T"),
    "an index that wraps": ("conflict", """%far = arith.constant {3|4611686018427387904} : index
        %by = arith.muli %n, %far : index
        %j = arith.addi %i, %by : index
        %some = arith.cmpi ne, %n, %c0 : index
        %w = tensor.insert %k into %t[%i] : T
        scf.if %some {
          read %t[%j] : T
        }"""),
    "bits": ("conflict", """%low = arith.andi %i, %n : index
        %j = arith.{addi|subi} %i, %c1 : index
        %twin = arith.xori %j, {%c0|%c1} : index
        %natural = arith.cmpi sge, %i, %c0 : index
        scf.if %natural {
          %w = tensor.insert %k into %t[%low] : T
          read %t[%twin] : T
        }"""),
    "strided windows": ("conflict", """%a = tensor.extract_slice %t[0][4][2] : T to H
        %b = tensor.extract_slice %t[1][4][{2|1}] : T to H
        fill %f = %a : H
        read %b[%i] : H"""),
    "a hole with a symbolic stride": ("conflict", """%s = arith.maxsi %n, %c1 : index
        %a = tensor.extract_slice %d[%i][4][%s] : D to H
        fill %f = %a : H
        %w = tensor.insert_slice %f into %d[{%i|%c0}][4][%s] : H into D
        read %w[%c5] : D"""),
    "a stride that may be 0": ("read-only", """%s = arith.maxsi %n, {%c1|%c0} : index
        %a = tensor.extract_slice %d[%i][4][%s] : D to H
        %w = tensor.insert %k into %a[%c0] : H
        read %w[%c1] : H"""),
    "a reversed view copied onto its source": ("conflict", """%a = tensor.extract_slice %t[{0|3}][4][{1|-1}] : T to H
        %w = tensor.insert_slice %a into %t[0][4][1] : H into T
        read %w[%i] : T"""),
    "a use after a free": ("conflict", """%e = tensor.empty() : T
        %o = tensor.empty() : T
        fill %f = %e : T
        bufferization.dealloc_tensor %f : T
        fill %g = {%o|%e} : T
        read %g[%i] : T"""),
    "a store behind a to_tensor": ("conflict", """%m = memref.alloc() : memref<8xi32>
        %o = memref.alloc() : memref<8xi32>
        %v = bufferization.to_tensor %m : memref<8xi32> to T
        memref.store %k, {%o|%m}[%i] : memref<8xi32>
        read %v[%i] : T"""),
    "a store after one that does not run": ("conflict", """%m = memref.alloc() : memref<8xi32>
        %o = memref.alloc() : memref<8xi32>
        %v = bufferization.to_tensor %m : memref<8xi32> to T
        scf.if %c { memref.store %k, %m[%i] : memref<8xi32> }
        memref.store %k, {%o|%m}[%i] : memref<8xi32>
        scf.if %c {} else {
          read %v[%i] : T
        }"""),
    "many live slices": ("conflict", "\n".join([
        "%w0 = tensor.cast %d : D to D",
        *(f"%s{k} = tensor.extract_slice %d[{4 * k if k != 7 else '{28|29}'}][4][1] : D to H" for k in range(12)),
        *(f"fill %f{k} = %s{k} : H" for k in range(12)),
        *(f"%w{k + 1} = tensor.insert_slice %f{k} into %w{k}[{4 * k}][4][1] : H into D" for k in range(12)),
        "read %w12[%i] : D"])),
    "many writes beside the reads": ("conflict", "\n".join([
        "%w0 = tensor.cast %d : D to D",
        "%base = arith.muli %n, %c4 : index",
        *(f"%at{k} = affine.apply affine_map<(d) -> (d + {2 * k})>(%base)" for k in range(12)),
        *(f"%w{k + 1} = tensor.insert %k into %w{k}[%at{k}] : D" for k in range(12)),
        "%j = affine.apply affine_map<(d) -> (d * {2|3} + 1)>(%i)",
        "read %d[%j] : D"])),
    "a hole that the next trip moves": ("conflict", """scf.for %p = %c0 to %n step %c1 {
          %new = tensor.splat %k[%n] : D
          %a = tensor.extract_slice {%new|%d}[%p][4][1] : D to H
          fill %f = %a : H
          %w = tensor.insert_slice %f into {%new|%d}[%p][4][1] : H into D
          read %w[%i] : D
        }"""),
    "a loop that leaves its tensor elsewhere": ("conflict", """%low = tensor.extract_slice %t[0][4][1] : T to H
        %high = tensor.extract_slice %t[4][4][1] : T to H
        %r = scf.for %p = %c0 to %n step %c1 iter_args(%a = %low) -> H {
          fill %f = %a : H
          scf.yield {%f|%high} : H
        }
        read %t[%c5] : T"""),
    "results of an external call": ("conflict", """%e = tensor.splat %k : T
        %r:2 = func.call @pair(%t, {%e|%u}) : (T, T) -> (T, T)
        fill %f = %u : T
        read %r#1[%i] : T"""),
    "a chain of holes": ("conflict", """%a = tensor.extract_slice %t[4][4][1] : T to H
        fill %f = %a : H
        %v = tensor.insert %k into %t[%c0] : T
        %w = tensor.insert_slice %f into %v[4][4][1] : H into T
        read {%w|%v}[%i] : T"""),
    "a reshape": ("conflict", """%m = tensor.expand_shape %t [[0, 1]] output_shape [2, 4] : T into M
        %w = tensor.insert %k into %m[%c1, %i] : M
        read %t[{%c3|%c4}] : T"""),
    "a copy onto itself": ("conflict", """%a = tensor.extract_slice %t[0][4][1] : T to H
        %w = tensor.insert_slice %a into %t[{0|1}][4][1] : H into T
        read %t[%i] : T"""),
    "a copy that overlaps": ("conflict", """%a = tensor.extract_slice %t[0][4][1] : T to H
        %w = tensor.insert_slice %a into %t[{4|3}][4][1] : H into T"""),
    "lockstep": ("conflict", """%a = tensor.extract_slice %t[1][4][1] : T to H
        %b = tensor.extract_slice %t[{1|2}][4][1] : T to H
        %w = linalg.add ins(%a, %a : H, H) outs(%b : H) -> H"""),
    "two outputs": ("conflict", f"""%a, %b = linalg.generic {{indexing_maps = [{_ID}, {_ID}], iterator_types = ["parallel"]}} outs(%t, {{%u|%t}} : T, T) {{
        ^bb0(%p: i32, %q: i32):
          %twice = arith.addi %k, %k : i32
          linalg.yield %k, %twice : i32, i32
        }} -> (T, T)
        read %a[%i] : T"""),
    "the other arm": ("conflict", "scf.if %c {\nfill %f = %t : T\n} else {\nread %t[%i] : T\n}\n{|read %t[%i] : T}"),
    "a guard": ("conflict", """%apart = arith.cmpi {ult|ule}, %i, %n : index
        scf.if %apart {
          %w = tensor.insert %k into %t[%i] : T
          read %t[%n] : T
        }"""),
    "one condition twice": ("conflict", """%r = scf.if %c -> T { scf.yield {%t|%u} : T } else { scf.yield {%u|%t} : T }
        scf.if %c {
          fill %f = %r : T
        }
        read %u[%i] : T"""),
    "the next trip": ("conflict", """%r = scf.for %p = %c1 to %n step %c1 iter_args(%a = %t) -> T {
          %q = arith.{addi|subi} %p, %c1 : index
          read %t[%q] : T
          %w = tensor.insert %k into %a[%p] : T
          scf.yield %w : T
        }"""),
    "a swap": ("conflict", """%r:2 = scf.for %p = %c0 to %n step %c1 iter_args(%a = %t, %b = %u) -> (T, T) {
          fill %f = %a : T
          read %b[%i] : T
          scf.yield {%b|%f}, %f : T, T
        }"""),
    "swaps in a row": ("conflict", """%r:2 = scf.for %p = %c0 to %n step %c1 iter_args(%a = %t, %b = %u) -> (T, T) {
          scf.yield %b, {%a|%b} : T, T
        }
        %s:2 = scf.for %p = %c0 to %c2 step %c1 iter_args(%a = %r#0, %b = %r#1) -> (T, T) {
          scf.yield %b, %a : T, T
        }
        fill %f = %s#0 : T
        read %s#1[%i] : T"""),
    "a buffer from an earlier trip": ("conflict", """%outer = tensor.empty() : T
        %r = scf.for %p = %c0 to %n step %c1 iter_args(%a = %t) -> T {
          %inner = tensor.empty() : T
          fill %f = {%inner|%outer} : T
          read %a[%i] : T
          scf.yield %f : T
        }"""),
    "borrowed memory from an earlier trip": ("conflict", """%m = memref.alloc() : memref<8xi32>
        %r = scf.for %p = %c0 to %n step %c1 iter_args(%a = %t) -> T {
          %lent = bufferization.to_tensor %m restrict writable : memref<8xi32> to T
          fill %f = %a : T
          read %lent[%i] : T
          scf.yield {%f|%lent} : T
        }"""),
    "a loop that may not run": ("conflict", """%r = scf.for %p = %c0 to {%c2|%n} step %c1 iter_args(%a = %t) -> T {
          %new = tensor.splat %k : T
          scf.yield %new : T
        }
        fill %f = %r : T
        read %t[%i] : T"""),
    "a window that shrinks": ("conflict", """%first = tensor.extract_slice %t[4][%n][1] : T to D
        %r = scf.for %p = %c0 to %i step %c1 iter_args(%a = %first) -> D {
          %size = tensor.dim %a, %c0 : D
          %less = arith.subi %size, %c1 : index
          %rest = tensor.extract_slice %a[1][%less][1] : D to D
          scf.yield %rest : D
        }
        %w = tensor.insert %k into %r[%c0] : D
        read %t[{%c3|%c4}] : T"""),
    "a while loop": ("conflict", """%r = scf.while (%a = %t) : (T) -> T {
          read {%a|%t}[%i] : T
          scf.condition(%c) %a : T
        } do {
        ^bb0(%b: T):
          fill %f = %b : T
          scf.yield %f : T
        }"""),
    "a cycle of blocks with two entries": ("conflict", """cf.cond_br %c, ^one(%t : T), ^two(%u : T)
        ^one(%a: T):
          fill %f = %a : T
          cf.cond_br %c, ^two(%f : T), ^out
        ^two(%b: T):
          read {%b|%t}[%i] : T
          cf.br ^one(%b : T)
        ^out:"""),
    "a constant": ("read-only", """%o = arith.constant dense<1> : T
        %r = arith.select %c, %t, {%u|%o} : T
        %a = tensor.extract_slice %r[0][4][1] : T to H
        fill %f = %a : H"""),
    "a callee that writes": ("conflict", "%r = func.call {@reader|@writer}(%t, %i) : (T, index) -> i32\nread %t[%i] : T"),
    "an external callee": ("conflict", "func.call {@looks|@touches}(%t) : (T) -> ()\nread %t[%i] : T"),
    "an external result": ("conflict", """%a = tensor.splat %k : T
        %r = func.call @external(%t) : (T) -> T
        fill %f = {%a|%t} : T
        read %r[%i] : T"""),
    "a result that is its argument": ("conflict", "%r = func.call @same(%t) : (T) -> T\n%w = tensor.insert %k into %r[%c1] : T\nread %t[{%c2|%c1}] : T"),
    "a returned constant": ("read-only", "%r = func.call {@fresh(%k) : (i32)|@constant() : ()} -> T\nfill %f = %r : T"),
    "results that overlap": ("conflict", "%a, %b = func.call {@halves|@overlapping}(%k) : (i32) -> (H, H)\nfill %f = %a : H\nread %b[%i] : H"),
    "one tensor as two arguments": ("conflict", "%r = func.call @fill_both(%t, {%u|%t}, %k, %i) : (T, T, i32, index) -> i32"),
    "a write that only recursion reaches": ("conflict", "%a = tensor.splat %k : T\nfunc.call @rotate(%t, {%a|%u}, %c, %k) : (T, T, i1, i32) -> ()\nread %u[%i] : T"),
    "a store to a global": ("conflict", "%g = ml_program.global_load @state : T\n{read %g[%i] : T|}\nml_program.global_store @state = %t : T\n{|read %g[%i] : T}"),
    "an update of a global": ("read-only", "%g = ml_program.global_load @state : T\nfill %f = {%t|%g} : T"),
    "a buffer that was given away": ("conflict", """%r = scf.if %c -> T {
          %new = tensor.splat %k : T
          %m = bufferization.to_buffer {%u|%new} read_only : T to memref<8xi32, strided<[?], offset: ?>>
          scf.yield %new : T
        } else { scf.yield %t : T }
        fill %f = %r : T"""),
    "a buffer that an earlier trip gave away": ("conflict", """%outer = tensor.empty() : T
        scf.for %p = %c0 to %n step %c1 {
          %inner = tensor.empty() : T
          fill %f = {%inner|%outer} : T
          %m = bufferization.to_buffer %f read_only : T to memref<8xi32>
        }"""),
    "scratch in a parallel loop": ("race", "%outer = tensor.empty() : H\n" + _tiles("%inner = tensor.empty() : H\nfill %f = {%inner|%outer} : H")),
    "a write in a payload": ("race", """%outer = tensor.empty() : T
        %r = tensor.generate {
        ^bb0(%p: index):
          %inner = tensor.empty() : T
          fill %f = {%inner|%outer} : T
          %y = tensor.extract %f[%p] : T
          tensor.yield %y : i32
        } : T"""),
    "a read of another tile": ("conflict", _tiles("read %t[{%o|%c0}] : T\nfill %f = %own : H")),
    "a write outside the only tile": ("race", _tiles("%w = tensor.insert %k into %s[{%c3|%c4}] : T\n%f = tensor.splat %k : H", trips=1)),
    "tiles that only the loop promises apart": ("conflict", _tiles("fill %f = %own : H", after="read {%r|%t}[%i] : T").replace(
        "%o = arith.muli %p, %c4 : index", "%y = tensor.extract %u[%p] : T  %o = arith.index_cast %y : i32 to index")),
}  # fmt: skip
