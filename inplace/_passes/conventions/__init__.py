"""Donated arguments and out-parameters.

`arguments.py` spells them out in the tensor program, so that the engine decides with them. Once that is bufferized,
`results.py` takes the results that have homes out of the signatures.
"""
