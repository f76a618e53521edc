"""Runs Django on a few threads, none of which ever waits for a client.

All waiting happens on the event loop. A request gets a thread only once its whole body has arrived, and gives the
thread back as soon as the response is made. An export is made one chunk at a time, each only when the client has read
the one before, so a download that stalls costs no work. Each probe, the exports and the static files have a thread of
their own, so that none of them queues behind another or holds up a page.

A slow client can still hold memory and a socket. The limits below bound those.
"""

import asyncio
import io
import json
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from a2wsgi.wsgi import build_environ
from django.conf import settings

from nsdash.web import errors
from nsdash.web.errors import NO_ANSWER

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

PAGE_THREADS = 8
MAX_EXPORTS = 64
MAX_HELD_BYTES = 64 * 1024 * 1024  # The limit for large request bodies, and separately for large responses.
CHUNK_BYTES = 64 * 1024  # Anything up to this size is small, and is never refused for want of memory.
BODY_SECONDS = 30
QUEUE_SECONDS = 30
STALL_SECONDS = 60
READY_SECONDS = 4  # Just under the time that the chart gives a probe.


class Refused(Exception):
    def __init__(self, status: int, detail: str, **more: object) -> None:
        self.status, self.body = status, {"detail": detail, **more}


class ClientLeft(Exception):
    pass


class Budget:
    """A limited amount that all requests share. Only the event loop uses it, so it needs no lock."""

    def __init__(self, most: int, refusal: str) -> None:
        self._most, self._refusal, self._used = most, refusal, 0

    @contextmanager
    def reserve(self, amount: int) -> Iterator[None]:
        if amount and self._used >= self._most:
            raise Refused(503, f"{self._refusal} Try again shortly.")
        self._used += amount
        try:
            yield
        finally:
            self._used -= amount


@dataclass
class Answer:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes = b""
    stream: Any = None  # Django's response, when its body is still to be made. It must be closed.

    @property
    def is_export(self) -> bool:
        return self.stream is not None and self.status == 200 and b"content-length" not in dict(self.headers)


class Gateway:
    def __init__(self, django: Callable[..., Any]) -> None:
        self._django = django
        self._page_threads = ThreadPoolExecutor(PAGE_THREADS, "page")
        self._probe_threads = {path: ThreadPoolExecutor(1, path[1:]) for path in ("/healthz", "/readyz")}
        self._export_thread, self._file_thread = ThreadPoolExecutor(1, "export"), ThreadPoolExecutor(1, "file")
        self._exports = Budget(MAX_EXPORTS, f"{MAX_EXPORTS} exports are being downloaded already.")
        self._bodies = Budget(MAX_HELD_BYTES, "Too many large requests are still being sent.")
        self._answers = Budget(MAX_HELD_BYTES, "Too many large answers are waiting for slow readers.")

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        try:
            if scope["path"] in self._probe_threads:
                answer = await self._probe(scope)
            else:
                answer = await self._page(scope, receive)
            if answer.stream is None:
                await self._send_whole(scope, answer, send)
            else:
                await self._send_stream(scope, answer, receive, send)
        except Refused as refused:
            await _refuse(refused, scope, send)
        except ClientLeft:
            pass

    async def _probe(self, scope: Message) -> Answer:
        thread = self._probe_threads[scope["path"]]
        answering = asyncio.wrap_future(thread.submit(self._call_django, scope, b""))
        try:
            return await asyncio.wait_for(answering, READY_SECONDS if scope["path"] == "/readyz" else None)
        except TimeoutError:
            raise Refused(503, NO_ANSWER, ok=False, problem=NO_ANSWER) from None

    async def _page(self, scope: Message, receive: Receive) -> Answer:
        length = _length_to_read(scope)
        with self._bodies.reserve(length if length > CHUNK_BYTES else 0):
            body = await _read_body(receive) if length else b""
            job = self._page_threads.submit(self._call_django, scope, body)
            answering = asyncio.wrap_future(job)
            await asyncio.wait([answering], timeout=QUEUE_SECONDS)
            if job.cancel():  # Only a job that has not started can be cancelled.
                raise Refused(503, f"nsdash was too busy to start on this within {QUEUE_SECONDS} s. Nothing was done.")
            return await answering

    def _call_django(self, scope: Any, body: bytes) -> Answer:
        answer = Answer(500, [])

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            answer.status = int(status.split()[0])
            answer.headers = [(name.lower().encode(), value.strip().encode("latin-1")) for name, value in headers]

        received: Any = io.BytesIO(body)
        response = self._django(build_environ(scope, received), start_response)
        if response.streaming:
            answer.stream = response
        else:
            answer.body = response.content
            response.close()
        return answer

    async def _send_whole(self, scope: Message, answer: Answer, send: Send) -> None:
        # The answer to an action is never refused, since the action has happened.
        large = len(answer.body) > CHUNK_BYTES and scope["method"] == "GET"
        with self._answers.reserve(len(answer.body) if large else 0):
            await _start(answer, send)
            await _write(answer.body, send, last=True)

    async def _send_stream(self, scope: Message, answer: Answer, receive: Receive, send: Send) -> None:
        thread = self._export_thread if answer.is_export else self._file_thread
        chunks = iter(() if scope["method"] == "HEAD" else answer.stream)
        leaving = asyncio.create_task(_until_client_leaves(receive))
        try:
            with self._exports.reserve(1 if answer.is_export else 0):
                await _start(answer, send)
                while not leaving.done():
                    piece = await asyncio.wrap_future(thread.submit(_next_piece, chunks))
                    await _write(piece, send, last=not piece)
                    if not piece:
                        break
        finally:
            leaving.cancel()
            thread.submit(answer.stream.close)


def _length_to_read(scope: Message) -> int:
    """The length of the body, or zero if it is so large that `refuse_oversized` will refuse the request unread."""
    length = dict(scope["headers"]).get(b"content-length", b"")
    return int(length) if length.isdigit() and int(length) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE else 0


async def _read_body(receive: Receive) -> bytes:
    """Read the whole body, or raise.

    A bulk action whose body was cut off would be read as an action on every namespace.
    """
    body = bytearray()
    with suppress(TimeoutError):
        async with asyncio.timeout(BODY_SECONDS):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if not message.get("more_body"):
                    return bytes(body)
            raise ClientLeft
    raise Refused(408, f"The body did not arrive within {BODY_SECONDS} s. Nothing was done.")


async def _until_client_leaves(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _next_piece(chunks: Iterator[bytes]) -> bytes:
    piece = b""
    for chunk in chunks:
        piece += chunk
        if len(piece) >= CHUNK_BYTES:
            break
    return piece


async def _start(answer: Answer, send: Send) -> None:
    await _send({"type": "http.response.start", "status": answer.status, "headers": answer.headers}, send)


async def _write(body: bytes, send: Send, *, last: bool) -> None:
    """Send the body in chunks, because the server buffers all that it is given before it makes a send wait."""
    for start in range(0, len(body) or 1, CHUNK_BYTES):
        more = not last or start + CHUNK_BYTES < len(body)
        await _send({"type": "http.response.body", "body": body[start : start + CHUNK_BYTES], "more_body": more}, send)


async def _send(message: Message, send: Send) -> None:
    """Send a message, or give up on a stalled client.

    The time-out is longer than TCP_USER_TIMEOUT, so that the system drops the client first and no error is logged.
    """
    try:
        async with asyncio.timeout(1.25 * STALL_SECONDS):
            await send(message)
    except TimeoutError:
        raise ClientLeft from None  # The server closes a connection whose answer is left unfinished.


async def _refuse(refused: Refused, scope: Message, send: Send) -> None:
    body, content_type = json.dumps(refused.body).encode(), b"application/json"
    if errors.wants_a_page(scope["path"], dict(scope["headers"]).get(b"accept", b"").decode("latin-1")):
        body = errors.page(refused.status, str(refused.body["detail"])).encode()
        content_type = b"text/html; charset=utf-8"
    headers = [
        (b"content-type", content_type),
        (b"content-length", str(len(body)).encode()),
        (b"retry-after", b"5"),
        (b"connection", b"close"),
    ]
    with suppress(ClientLeft):
        await _start(Answer(refused.status, headers), send)
        await _write(body, send, last=True)
