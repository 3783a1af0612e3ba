"""The phases that read or change the IR. `inplace._pipeline` puts them in order."""
