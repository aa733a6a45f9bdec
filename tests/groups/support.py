import asyncio
import sys
from contextlib import asynccontextmanager
from pathlib import Path


@asynccontextmanager
async def python(*args):
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", *map(str, args), cwd=Path(__file__).parents[2]
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
