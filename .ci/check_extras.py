"""Uses each extra once on the run named in the first argument."""

import asyncio
import json
import socket
import subprocess
import sys
import urllib.request

from distributed import LocalCluster
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

import hornwork


def check_web(run):
    with subprocess.Popen(["hornwork", "serve", run, "--json"], stdout=subprocess.PIPE) as server:
        try:
            handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
            url = json.loads(server.stdout.readline())["url"]
            assert b"publishable" in urllib.request.build_opener(*handlers).open(url).read().lower()
        finally:
            server.terminate()


async def check_mcp(run):
    parameters = StdioServerParameters(command="hornwork", args=["mcp", run])
    async with stdio_client(parameters) as streams, ClientSession(*streams) as session:
        await session.initialize()
        assert "publishable" in str(await session.call_tool("status", {}))


def check_models_and_dask(run):
    """The run is complete, so the worker is set up and sends no request."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        LocalCluster(n_workers=1, protocol="tcp", **options) as cluster,
    ):
        base_url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        worker = hornwork.ModelWorker("openai:unused", base_url=base_url)
        assert hornwork.drive(run, worker=worker, scheduler=cluster.scheduler_address).publishable


if __name__ == "__main__":
    check_web(sys.argv[1])
    asyncio.run(check_mcp(sys.argv[1]))
    check_models_and_dask(sys.argv[1])
    print("Each extra works.")
