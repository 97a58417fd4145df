"""A Dask scheduler, or given its address a worker, on loopback alone. Prints its address once it is ready."""

import asyncio
import sys

from distributed import Scheduler, Worker

LOOPBACK = {"host": "127.0.0.1", "port": 0, "dashboard": False, "dashboard_address": "127.0.0.1:0"}


def stay_on_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != "127.0.0.1":
        raise RuntimeError(f"{event} {arguments[1]} would leave loopback")


async def serve(scheduler=None):
    options = {"nthreads": 2, "memory_limit": 0, "death_timeout": 30}
    async with Worker(scheduler, **options, **LOOPBACK) if scheduler else Scheduler(**LOOPBACK) as node:
        print(node.address, flush=True)
        await node.finished()


sys.addaudithook(stay_on_loopback)
asyncio.run(serve(*sys.argv[1:]))
