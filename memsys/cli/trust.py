"""The flag of the commands that open a file which may name a plug-in or a server."""

from typing import Annotated

import typer

TrustCode = Annotated[
    bool,
    typer.Option(
        "--trust-code", help="Use the plug-in files and servers that the file names, without asking."
    ),
]
