"""Regenerates the pictures in this folder from the dashboard running on the demo: `make screenshots`."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from picture import picture

from agent_view.demo import stories
from agent_view.demo.script import Story
from agent_view.demo.stage import staged_demo
from agent_view.demo.tour import BANNER
from agent_view.tui.app import Dashboard
from agent_view.views.theme import LIGHT
from sessions.client import Client, Task

FOLDER = Path(__file__).parent
WIDE, LOW, NARROW = (150, 41), (150, 24), (80, 24)


class Shoot:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def select(self, story: Story) -> None:
        await self.sees("Fix the login")
        tasks = self.app.main.list
        tasks.select(next(task for task in tasks.tasks.values() if task.goal.objective == story.prompt))
        await self.pilot.pause()

    async def sees(self, text: str) -> None:
        deadline = time.monotonic() + 90
        while text not in picture(self.app, ""):
            if time.monotonic() > deadline:
                sys.exit(f"The dashboard never showed {text!r}.")
            await self.pilot.pause(0.1)

    async def take(self, name: str, title: str, once: str) -> None:
        await self.sees(once)
        await self.pilot.pause(0.5)
        svg = picture(self.app, title)
        if any(path in svg for path in (tempfile.gettempdir(), "agent-view-demo", sys.prefix)):
            sys.exit(f"A path of this machine shows in {name}.svg.")
        (FOLDER / f"{name}.svg").write_text(svg, encoding="utf-8")
        print(f"{name}.svg")


async def wide(shoot: Shoot) -> None:
    press = shoot.pilot.press
    await shoot.select(stories.LOGIN)
    await shoot.sees("proven, reviewed")
    await shoot.pilot.pause(1.5)  # which marks the task as read
    await shoot.take("dashboard", "Tasks, an agent's activity and its Goal", once="Keep it as an alias")

    await shoot.select(stories.SQLITE)
    await shoot.take("plan", "A plan that waits for approval", once="Import the old JSON file")

    await shoot.select(stories.EXPORT)
    await press("d")
    await shoot.sees("for the accountants")
    await press("]", *"j" * 6, "enter")
    await shoot.sees("Comment on")
    await press(*"Refunds are negative. Does this hold up for those?", "enter")
    await shoot.sees("1 comment")
    await press("[", *"j" * 6)
    await shoot.take("diff", "Reviewing a diff, with a comment for the agent", once="1 comment")
    await press("escape", "escape", "m")
    await shoot.take("merge", "What a merge would land", once="Squash")
    await press("escape")

    await shoot.select(stories.SEARCH)
    await press("=")
    await shoot.take("attempts", "Three attempts at one Goal", once="import")
    await press("escape")


async def team(shoot: Shoot) -> None:
    await shoot.select(stories.GIFT_CARDS)
    await shoot.pilot.press("l")
    await shoot.take("team", "A lead and its parts", once="Message to checkout")


async def narrow(shoot: Shoot) -> None:
    await shoot.select(stories.LOGIN)
    await shoot.take("narrow", "The dashboard at 80 by 24", once="Keep it as an alias")


async def light(shoot: Shoot) -> None:
    shoot.app.theme = LIGHT.name
    await shoot.select(stories.DISCOUNTS)
    await shoot.take("light", "Proven and reviewed work, in the light theme", once="rest of its change")


async def shoot_all(client: Client) -> None:
    for scene, size in ((wide, WIDE), (team, LOW), (narrow, NARROW), (light, WIDE)):
        async with Dashboard(client, banner=BANNER).run_test(size=size) as pilot:
            await scene(Shoot(pilot))


def comes_to_rest(task: Task) -> bool:
    return task.goal.objective != stories.FUZZ.prompt and not task.parent


if __name__ == "__main__":
    with staged_demo(pace=0.3) as client:
        client.wait(*(task.id for task in client.tasks() if comes_to_rest(task)), timeout=120)
        asyncio.run(shoot_all(client))
