"""The command line: it parses options, calls the Python API and prints."""
