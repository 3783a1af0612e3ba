"""`python -m inplace`."""

from inplace._cli import main

main()
