from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

Handler = Callable[[HttpRequest], HttpResponse]


def refusal(status: int, detail: str, **headers: str) -> JsonResponse:
    return JsonResponse({"detail": detail}, status=status, headers={k.replace("_", "-"): v for k, v in headers.items()})


def unauthorized() -> JsonResponse:
    return refusal(401, "Sign in, or send a valid token as `Authorization: Bearer TOKEN`.", WWW_Authenticate="Bearer")
