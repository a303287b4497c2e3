"""`python -m swinglab` is the `swinglab` command."""

from swinglab.cli import main

if __name__ == "__main__":
    main()
