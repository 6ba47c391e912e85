from cli.conftest import paint, run, work  # noqa: F401
