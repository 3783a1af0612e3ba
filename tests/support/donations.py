"""Donates arguments in any program. Calls keep their meaning, so the program prints what it did."""

import random

from iree.compiler import ir

from tests.support.lowering import readable


def donate(text: str, seed: int = 0) -> str:
    """The choice depends on a function's name and type, so that a declaration in another module agrees."""
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        module = ir.Module.parse(text)
        for function in module.body.operations:
            if function.operation.name == "func.func":
                _donate(function.operation, seed)
        return readable(str(module))


def _donate(function: ir.Operation, seed: int) -> None:
    signature, given = function.attributes["function_type"].value, function.attributes.get("arg_attrs")
    entries = [{named.name: named.attr for named in entry} for entry in given or [()] * len(signature.inputs)]
    rng = random.Random(f"{function.attributes['sym_name']} {signature} {seed}")
    for result, type_ in enumerate(signature.results):
        # A dynamic size may differ between the two, and then the donation would be a false promise.
        if isinstance(type_, ir.RankedTensorType) and type_.has_static_shape and rng.random() < 0.8:
            alike = [entry for entry, other in zip(entries, signature.inputs, strict=True) if other == type_]
            free = [entry for entry in alike if "inplace.aliases_result" not in entry]
            for entry in rng.sample(free, min(len(free), 1)):
                if len(function.regions[0].blocks):
                    entry["bufferization.writable"] = ir.BoolAttr.get(True)
                entry["inplace.aliases_result"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), result)
    if any(entries):
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(list(map(ir.DictAttr.get, entries)))
