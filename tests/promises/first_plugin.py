"""A plugin written for the first release. Its tool uses every member of `Job`."""

from pathlib import Path

from sessions.events import Delta, Notice, ToolCall
from sessions.plugins import Job, Outcome, Plugin, Tool, ToolError
from sessions.task import Pending


class Survey(Tool):
    """Look around."""

    name = "survey"
    effect = "write"

    word: str

    async def run(self, job: Job, call_id: str) -> Outcome:
        if not (job.home.data.is_dir() and job.config.max_running and job.env["HOME"] and job.grants == []):
            raise ToolError("The surroundings are wrong.")
        await job.models.warm(job.model)
        await job.between_steps()
        job.resources.callback(Path(job.task.repo).with_name("closed").touch)
        job.store.remember("survey", job.task.id, [self.word])
        job.record(Notice(text=f"Kept {job.store.recall('survey', job.task.id, list[str])}"), activity="Surveying")
        job.emit(Delta(kind="output", text="Looking", call_id=call_id))
        await job.make_durable()
        ran = await job.shell.run("pwd | tee made.txt", output=job.outputs / "survey.txt", timeout=60)
        job.checkpoint("Surveyed")
        await job.checkpointed()
        answer = await job.ask(Pending(id=call_id, kind="question", text="Which colour?"))
        found = (
            (ran.status, ran.text.strip() == str(job.worktree) == str(job.shell.folder), answer.text),
            (await job.changed_files(), (await job.check_item("test -s made.txt")).passed, await job.why_not_done()),
            await job.veto(ToolCall("1", "deploy", {})),
        )
        return Outcome(repr(found))


class Added(Plugin):
    tools = (Survey,)

    def watch(self, task, event):
        if isinstance(event, Notice):
            Path(task.repo).with_name("heard").write_text(event.text)

    async def veto(self, task, call):
        return "Not today" if call.name == "deploy" else None
