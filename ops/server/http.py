"""The HTTP server's settings, shared by `serve`, the benchmarks and the tests."""

from typing import Any

import uvicorn


def http_config(app: Any, host: str, port: int, **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        host,
        port,
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="on",
        access_log=False,  # the gate logs each call, without its query string
        log_config=None,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
        **more,
    )
