"""The experiments of Jamieson's thesis, as data that one engine runs."""
