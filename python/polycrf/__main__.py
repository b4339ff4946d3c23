"""`python -m polycrf` is the `polycrf` command."""

from polycrf.cli import main

main(prog_name="polycrf")
