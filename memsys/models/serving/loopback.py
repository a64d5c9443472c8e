"""Listens on loopback, and has the job of the right user answer each request."""

import json
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from memsys.errors import Failure, InputError, SetupError, first_problem
from memsys.models.encoders import Embedder
from memsys.models.language import LanguageModel
from memsys.models.serving import protocol
from memsys.runtime import usage
from memsys.runtime.bridge import Bridge

_HOST = "127.0.0.1"
_servers: dict[int, "_Server"] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Served:
    """For one user's backend."""

    user: str
    bridge: Bridge
    model: LanguageModel
    embedder: Embedder


def serve(served: Served, port: int) -> str:
    """The base URL. With port 0 it is the user's own, and otherwise that of all users of the system."""
    with _lock:
        server = _servers[port] = _servers.get(port) or _Server(port)
        server.users = {name: one for name, one in server.users.items() if one.bridge.is_open}
        if port and any(one.bridge.common is not served.bridge.common for one in server.users.values()):
            raise SetupError(f"Two systems are served on port {port}, which would mix their costs.")
        server.users = server.users | {served.user: served}
    return f"http://{_HOST}:{server.port}{'' if port else f'/{served.user}'}/v1"


class _Server:
    """It lasts as long as the process, and answers only while a backend is open."""

    def __init__(self, port: int) -> None:
        try:
            listener = socket.create_server((_HOST, port), backlog=1024)
        except (OSError, OverflowError) as error:
            raise SetupError(f"Cannot serve the models on port {port}: {error}") from None
        self.port: int = listener.getsockname()[1]
        self.users: dict[str, Served] = {}
        routes = [
            Route("/chat/completions", partial(self._answer, protocol.ChatRequest), methods=["POST"]),
            Route("/embeddings", partial(self._answer, protocol.EmbeddingRequest), methods=["POST"]),
            Route("/models", self._models),
        ]
        app = Starlette(routes=[Mount("/v1" if port else "/{user}/v1", routes=routes)])
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan="off"))
        threading.Thread(target=server.run, args=([listener],), name="memsys-models", daemon=True).start()

    def _open(self, request: Request) -> list[Served]:
        owner = request.path_params.get("user")
        return [one for one in self.users.values() if one.bridge.is_open and owner in (None, one.user)]

    async def _models(self, request: Request) -> Response:
        names = dict.fromkeys(
            model.name for one in self._open(request) for model in (one.model, one.embedder)
        )
        listed = [{"id": name, "object": "model", "created": 0, "owned_by": "memsys"} for name in names]
        return JSONResponse({"object": "list", "data": listed})

    async def _answer(
        self, shape: type[protocol.ChatRequest | protocol.EmbeddingRequest], request: Request
    ) -> Response:
        if not (candidates := self._open(request)):
            return _error(503, "closed", "No backend is open, so the models are not served.")
        body = await request.body()
        try:
            asked = shape.model_validate_json(body)
        except ValidationError as error:
            served, work = candidates[0], partial(_refuse, first_problem(error))
        else:
            served = next((one for one in candidates if one.user == asked.user), candidates[0])
            work = partial(_reply, served, asked)
            if served.user == asked.user:
                candidates = [served]
        relay = served.bridge.relay if len(candidates) == 1 else served.bridge.common.relay
        try:
            reply = await run_in_threadpool(relay, partial(_reporting, work))
        except Failure as failure:
            return _error(503 if failure.kind == "closed" else 400, failure.kind, failure.message)
        except InputError as error:
            return _error(503, "unavailable", str(error))
        if reply["object"] == "chat.completion.chunk":  # All at once, since it was written in a batch.
            return Response(f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n", media_type="text/event-stream")
        return JSONResponse(reply)


def _reply(served: Served, asked: protocol.ChatRequest | protocol.EmbeddingRequest) -> dict[str, Any]:
    if isinstance(asked, protocol.ChatRequest):
        return protocol.chat(served.model, asked)
    return protocol.embeddings(served.embedder, asked)


def _refuse(problem: str) -> dict[str, Any]:
    raise Failure("bad_request", problem)


def _reporting(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """An outside system may swallow the error, and would then seem to have found nothing."""
    try:
        return work()
    except Failure as failure:
        if failure.kind in ("bad_request", "unsupported"):  # It never reached the model, which counts others.
            usage.spend(0, 0)
        usage.report(failure)
        raise


def _error(status: int, code: str, message: str) -> Response:
    return JSONResponse({"error": {"message": message, "type": code, "param": None, "code": code}}, status)
