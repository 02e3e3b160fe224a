"""`sayso schema`."""

from typing import Annotated

import typer


def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the keys as tables, for people.")
    ] = False,
) -> None:
    """Print the JSON Schema of sayso.yaml, for an editor."""
    import json

    from sayso.config.json_schema import json_schema
    from sayso.config.reference import reference

    print(reference().rstrip() if markdown else json.dumps(json_schema(), indent=1))
