"""Names that MLIR once had, and what replaced them."""

RETIRED = {
    "memref.tensor_store": "bufferization.materialize_in_destination",
    "bufferization.to_memref": "bufferization.to_buffer",
    "memref.buffer_cast": "bufferization.to_buffer",
    "memref.tensor_load": "bufferization.to_tensor",
    "linalg.init_tensor": "tensor.empty",
    "linalg.pad_tensor": "tensor.pad",
    "linalg.tiled_loop": "scf.forall",
    "scf.foreach_thread": "scf.forall",
    "tensor.pack": "linalg.pack",
    "tensor.unpack": "linalg.unpack",
    "linalg.inplaceable": "bufferization.writable",
}
