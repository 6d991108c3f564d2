"""`python -m lbf` is the `lbf` command."""

from lbf.cli.app import main

if __name__ == "__main__":
    main()
