"""`regress schema`."""

import click


@click.command("schema")
@click.argument("kind", type=click.Choice(["rules", "config", "waivers", "result", "ranking"]))
def command(kind: str) -> int:
    """Print the JSON Schema of one kind of file."""
    from regress.schemas import schema_text

    click.echo(schema_text(kind), nl=False)
    return 0
