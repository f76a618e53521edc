"""How deliveries to NSDASH_NOTIFY_URLS stand."""

from controller.models import Receiver
from nsdash.reading.lens import Lens, fields
from nsdash.rows import Row


def receivers(lens: Lens) -> list[Row]:
    """None for a limited caller: even the number of messages tells of other tenants."""
    if lens.principal.limited:
        return []
    configured = Receiver.objects.exclude(name="").order_by("name")
    shown = ("name", "delivered_at", "failing_since", "problem")
    return [fields(each, shown) | {"waiting": each.backlog.count()} for each in configured]
