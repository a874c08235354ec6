"""`nmt-gru evaluate` as a script."""

from nmt_gru.cli.app import main

if __name__ == "__main__":
    main(["evaluate"])
