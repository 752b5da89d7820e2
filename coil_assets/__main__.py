"""Lets `python -m coil_assets` stand for `coil-sync`."""

from coil_assets.cli.main import main

main()
