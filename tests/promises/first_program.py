"""A program written for the first release. It makes every kind of call, and takes a prompt for its tasks."""

import contextlib
import sys

from goals.markdown import write_goal
from sessions.client import AgentViewError, Client, Options
from sessions.events import TaskChanged, TaskList
from sessions.reports import Endpoint

client = Client()
task = client.run(sys.argv[1], Options(items=("First",), check="test -s made.txt", permissions="ask"))
with client.watch() as updates:
    assert isinstance(next(iter(updates)), TaskList)


def rest(state):
    (found,) = client.wait(task.id, timeout=120)
    assert found.state == state, found
    return found


client.continue_(task.id, "Teal", pending=rest("needs_input").pending.id)
client.deny(task.id, "Not that", pending=rest("needs_input").pending.id)
client.approve(task.id, always=True, pending=rest("needs_input").pending.id)
assert rest("done").verified and client.revoke(*client.grants()) == []

client.remove_item(task.id, client.add_item(task.id, "Second").goal.items[-1].id)
client.change_item(task.id, 1, text="Only")
shown = client.set_notes(task.id, "A note").goal
assert client.revise_goal(task.id, shown, write_goal(shown).replace("A note", "Edited")).goal.notes == "Edited"
assert client.rename(task.id, "Renamed").title == "Renamed" and client.stop(task.id).state == "done"

assert [file.path for file in client.diff(task.id).files] == ["made.txt"] and "made.txt" in client.files(task.id)
assert client.output(task.id, client.checks(task.id)[-1].output) == ""
assert client.save_skill(task.id).endswith("SKILL.md")
with client.follow(task.id) as updates:
    followed = list(iter(iter(updates).__next__, TaskChanged(task=client.task(task.id))))
assert followed == client.events(task.id)

fork = client.fork(task.id)
assert client.rewind(fork.id, client.checkpoints(fork.id)[0].number).number > 1
assert client.preview_discard(fork.id).obstacle is None
assert [client.discard(fork.id).state, client.restore(fork.id).state] == ["discarded", "stopped"]
for sibling in [*client.retry(fork.id, attempts=1), fork]:
    client.discard(sibling.id)
client.clean([entry.task for entry in client.disk() if entry.freeable])

with contextlib.suppress(AgentViewError):
    client.publish(task.id)
    sys.exit("There is no remote to publish to.")
assert client.preview_merge(task.id).into == "main" and client.merge(task.id)[0].refusal is None
assert client.unmerge(task.id).state == "done" and client.merge(task.id, strategy="merge")[0].task.state == "merged"
assert client.tasks() == [] and len(client.tasks(closed=True)) == 3

endpoint = Endpoint(name="local", base_url=client.env["OPENAI_BASE_URL"])
client.try_model(endpoint, *client.list_models(endpoint))
assert client.trust().trusted and client.repository().branch == "main" and client.doctor()
assert client.save_settings(theme="nord").theme == client.settings().theme == "nord"
print(client.supervisor_pid())
