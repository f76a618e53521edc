"""The report over all tenants."""

from django.http import HttpRequest
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import Field

from nsdash.api.responses import Paging, responses
from nsdash.reading import report
from nsdash.reading.scope import queries_for
from nsdash.schemas.common import Page
from nsdash.schemas.report import ReportRow
from nsdash.text.periods import TIME_FORMATS

router = Router(tags=["Namespaces"])


class ReportFilters(Paging):
    since: str = Field(report.DEFAULT_SINCE, description=f"The report begins with that day. {TIME_FORMATS}")


@router.get("/report", response=responses(Page[ReportRow]))
def get_report(request: HttpRequest, filters: Query[ReportFilters]) -> Page[ReportRow]:
    """What each tenant used, and how long it was in error."""
    queries = queries_for(request)
    try:
        start = report.start_of(queries, filters.since)
    except ValueError as error:
        raise HttpError(400, str(error)) from None
    return filters.page(report.select(queries, start), lambda records: report.rows(queries, records, start))
