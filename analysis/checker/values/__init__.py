"""Check that one program computes what another does. Either may be on tensors, on memrefs, or on both.

Each is run once on symbolic arguments, which gives a term for each result, for the memory that its caller sees, and for
the sequence of its effects. A buffer holds an array term, so a read sees whatever was last written there. The two
programs' terms are then compared, element by element and only where something looks at them; loops by induction.

The first program is the *original*, and the other the *candidate*. Where the original leaves an element undefined,
the candidate may have anything.
"""

from inplace._analysis.checker.values.accesses import Reading
from inplace._analysis.checker.values.comparison import check_values

__all__ = ["Reading", "check_values"]
