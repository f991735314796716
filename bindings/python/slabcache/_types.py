"""Names that the package's modules share."""

from datetime import timedelta
from typing import Any, TypeAlias

Key: TypeAlias = str | bytes
Duration: TypeAlias = float | timedelta  # A number is seconds.

# Stands for a miss, since None can be stored.
ABSENT: Any = object()
