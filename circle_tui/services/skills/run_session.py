"""One agent's part in a checked run. While it is in one, it may read nothing else."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.knowledge.code import WorkingFiles
from circle_tui.services.skills import packs, runs


class RunSession:
    def __init__(self, home: Home, project: Path) -> None:
        self.home, self.project = home, project
        self.id = secrets.token_hex(8)
        self._run: runs.Run | None = None  # as it stood on entering
        self._is_ours = False

    async def offered(self) -> dict[str, Any]:
        """The Available workflows, and their runs that wait for answers or a review."""
        workflows = []
        for pack in await packs.listing(self.home):
            if pack.is_workflow and pack.status == "available":
                try:
                    inputs = (await runs.workflow(self.home, pack.id)).inputs
                except CircleError:
                    continue  # the person is told why on starting it
                slots = {name: slot.model_dump() for name, slot in inputs.items()}
                workflows.append({"id": pack.id, "description": pack.description, "inputs": slots})
        ids = {each["id"] for each in workflows}
        waiting = [
            run.json()
            for run in await runs.listing(self.home)
            if run.pack in ids and (run.status == "open" or run.counts["quarantined"])
        ]
        return {"workflows": workflows, "runs": waiting[:20]}

    async def start(
        self,
        workflow: str,
        files: Mapping[str, str],
        texts: Mapping[str, str],
        knowledge: Sequence[str],
        key: str,
    ) -> dict[str, Any]:
        if files.keys() & texts.keys():
            message = _("An input is given both as a file and as text.")
            raise CircleError("input_twice", message, _("Give it once."))
        if not (self._run and key and await runs.keyed(self.home, key) == self._run.id):
            await self.refuse_in_run()
        read = await asyncio.to_thread(self._project_files, files)
        inputs: dict[str, runs.Given] = {**texts, **read}
        self._run = await runs.start(self.home, workflow, inputs, knowledge=knowledge, key=key)
        self._is_ours = True
        return await runs.brief(self.home, self._run.id)

    async def join(self, id: int) -> dict[str, Any]:
        if not self._run or self._run.id != id:
            await self.refuse_in_run()
            self._run, self._is_ours = await runs.get(self.home, id), False
        return await runs.brief(self.home, id)

    async def read(self, address: str, cursor: str) -> dict[str, Any]:
        return await runs.read(self.home, self._entered().id, address, cursor)

    async def submit(self, items: list[Any], reviews: list[Any], end: bool) -> dict[str, Any]:
        """With `end`, a session that started or answered the run ends it; any other only leaves."""
        id, reply = self._entered().id, {}
        if items or reviews or not end:
            reply = await runs.submit(self.home, id, {"items": items, "reviews": reviews}, self.id)
            self._is_ours |= bool(items) and reply["accepted"]
            if not (end and reply["accepted"]):
                return reply
        self._run = None
        return reply | (await (runs.end if self._is_ours else runs.get)(self.home, id)).json()

    async def refuse_in_run(self) -> None:
        """A run lets go of the session once it finishes, or the person ends or abandons it."""
        if not self._run or self._run.status == "finished":
            return
        try:
            if (await runs.get(self.home, self._run.id)).status != self._run.status:
                return
        except CircleError as error:
            if error.code == "not_found":
                return
            raise
        raise CircleError(
            "in_run",
            _("This session is in run {id}, and may use only what that run pinned.").format(
                id=self._run.id
            ),
            _("Use workflow_read, or finish with workflow_submit and end=true."),
        )

    def _entered(self) -> runs.Run:
        if not self._run:
            raise CircleError("no_run", _("This session is in no run."), _("Call workflow_start."))
        return self._run

    def _project_files(self, files: Mapping[str, str]) -> dict[str, runs.Named]:
        working = WorkingFiles(self.project)
        if files and not working.project:
            message = _("This folder is not in a repository, so Circle reads no file from it.")
            advice = _("Pass the content in `texts`, or ask the user to start the run and join it.")
            raise CircleError("no_project", message, advice)
        paths = {name: working.origin(file).path for name, file in files.items()}
        return {name: runs.Named(Path(p).name, working.text(p)) for name, p in paths.items()}
