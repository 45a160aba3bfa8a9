"""`python -m statediag` runs the command line."""

from statediag.cli.main import main

if __name__ == "__main__":
    main()
