"""The `onlevel` command. Commands import their work when run, so `--help` is instant."""
