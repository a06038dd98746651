"""`python -m chatops`."""

from .cli.main import main

main()
