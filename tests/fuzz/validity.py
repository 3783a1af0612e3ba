"""The ways in which a program can have no meaning."""

UNDEFINED = float("nan")
MAX_MAGNITUDE = 2**31 - 1


class InvalidProgramError(Exception):
    """The program has undefined behaviour, such as an access out of bounds."""


class TooBigError(InvalidProgramError):
    """The program overflows an i32 or runs for too long."""


class MisuseError(InvalidProgramError):
    """The program breaks a rule about memory. The generator cannot see all of these coming."""


def require(condition: object, what: str, error: type[InvalidProgramError] = InvalidProgramError) -> None:
    if not condition:
        raise error(what)
