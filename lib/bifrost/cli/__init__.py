"""The scripts: each module's main(argv) is one command."""
