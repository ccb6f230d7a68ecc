"""`python -m speakerid`, for when the `speakerid` script is not on the path."""

from speakerid.cli import main

if __name__ == "__main__":
    main(prog_name="speakerid")
