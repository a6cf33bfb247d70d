"""`python -m hexq_cli` is the `hexq` command."""

from hexq_cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
