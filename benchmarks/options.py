"""Types of the options that several benchmarks take."""

from typing import Annotated

from pydantic import Field

ReplyTokens = Annotated[int, Field(ge=1, le=32_768)]
