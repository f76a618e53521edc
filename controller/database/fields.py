"""A model field for JSON that is read for many tenants at once."""

from typing import Any

import orjson
from django.db import models


class QuickJSONField(models.JSONField):
    """Parsed by orjson, which takes a third of the time. To migrations it is the plain field."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        try:
            return None if value is None else orjson.loads(value)
        except orjson.JSONDecodeError:  # SQLite gives the value of a key bare.
            return super().from_db_value(value, expression, connection)

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.JSONField", arguments, options
