// A buffer grows with memref.realloc in a loop, as a push_back does. Its last version must be freed.
// EXPECT: 2
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  %m = memref.alloc(%c2) : memref<?xindex>
  %r = scf.for %i = %c0 to %c9 step %c1 iter_args(%b = %m) -> memref<?xindex> {
    %capacity = memref.dim %b, %c0 : memref<?xindex>
    %full = arith.cmpi uge, %i, %capacity : index
    %n = scf.if %full -> memref<?xindex> {
      %twice = arith.muli %capacity, %c2 : index
      %g = memref.realloc %b(%twice) : memref<?xindex> to memref<?xindex>
      scf.yield %g : memref<?xindex>
    } else {
      scf.yield %b : memref<?xindex>
    }
    memref.store %i, %n[%i] : memref<?xindex>
    scf.yield %n : memref<?xindex>
  }
  %x = memref.load %r[%c2] : memref<?xindex>
  vector.print %x : index
  return
}
