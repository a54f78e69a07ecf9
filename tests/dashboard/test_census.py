"""What the list and the header know of all the tasks, as one after another changes."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from agent_view.views import folding, groups
from agent_view.views.census import Census
from sessions.task import Usage
from tests.support.made_teams import ASKING, FINISHED, LANDED, RUNNING, team

STATES = st.sampled_from([RUNNING, ASKING, FINISHED, LANDED])
TEAMS = st.builds(team, st.sampled_from([None, ASKING, LANDED, {"team": None}]), api=STATES, till=STATES)
VERSIONS = TEAMS.flatmap(lambda tasks: st.sampled_from(list(tasks.values())))


@given(st.lists(st.lists(VERSIONS, max_size=3), max_size=6))
def test_changes_in_any_order_come_to_what_a_look_at_every_task_finds(batches):
    census = Census()
    for batch in batches:
        census.update(batch)
        tasks = census.tasks
        rows = {key: group for group, members in census.rows.items() for key in members}
        assert rows == {key: groups.group(task) for key, task in tasks.items() if not folding.nested(task, tasks)}
        assert census.tally() == Counter(groups.group(task) for task in tasks.values() if folding.counts(task, tasks))
        assert census.spent() == sum((task.spent for task in tasks.values() if task.parent not in tasks), Usage())
