"""The option sets under which every program must come out right."""

_SWITCHES = ("prove", "optimize", "dealloc", "arena")

LEVELS = {"none": {}, **{name: {name: True} for name in _SWITCHES}, "all": dict.fromkeys(_SWITCHES, True)}


def frees_everything(options: dict[str, object]) -> bool:
    return bool(options.get("dealloc") or options.get("arena") or options.get("workspace"))
