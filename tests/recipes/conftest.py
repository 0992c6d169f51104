import pytest


@pytest.fixture(scope="session")
def tuned(new_cli):
    """The default study, whose cache the other tests of the demo share."""
    cli = new_cli()
    return cli, cli.json("tune", "--trials", 3, "--workers", 2)
