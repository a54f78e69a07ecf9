"""Builds the supervisor's services, recovers from the last one's end, and serves until it is time to go."""

import asyncio
import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

from sessions.config import Config, load_config
from sessions.errors import AgentViewError
from sessions.events import Delta, TaskChanged
from sessions.home import Home
from sessions.plugins import Plugins
from sessions.providers.models import Models
from sessions.store import Store
from sessions.supervisor.archive import Archive
from sessions.supervisor.attempts import Attempts
from sessions.supervisor.board import Board
from sessions.supervisor.checkpoints import Checkpoints
from sessions.supervisor.checks import Checks
from sessions.supervisor.commands import Commands
from sessions.supervisor.disk import Disk
from sessions.supervisor.dispatch import Dispatcher
from sessions.supervisor.doubts import Doubts
from sessions.supervisor.environments import Env, Environments
from sessions.supervisor.forecast import Forecast
from sessions.supervisor.goal_edits import GoalEdits
from sessions.supervisor.grants import Grants
from sessions.supervisor.initialising import Initialising
from sessions.supervisor.lifetime import Lifetime
from sessions.supervisor.merging import MergeQueue
from sessions.supervisor.placement import Placer
from sessions.supervisor.proof import Proof
from sessions.supervisor.publishing import Publishing
from sessions.supervisor.rechecking import Rechecking
from sessions.supervisor.repositories import Repositories
from sessions.supervisor.rounds import Rounds
from sessions.supervisor.scheduler import Scheduler
from sessions.supervisor.server import Server
from sessions.supervisor.settings import Setup
from sessions.supervisor.setups import Setups
from sessions.supervisor.shells import Shells
from sessions.supervisor.standing import Standing
from sessions.supervisor.steering import Steering
from sessions.supervisor.timeline import Timeline
from sessions.supervisor.titles import Titles
from sessions.supervisor.trials import Trials
from sessions.supervisor.views import Views
from sessions.supervisor.workbench import Workbench
from sessions.supervisor.worktrees import Worktrees
from sessions.wire import Request
from sessions.workspace.shell import end_leftovers

_THREADS = 32  # they mostly wait for git, and a slow repository must not hold up the others


async def supervise(home: Home, store: Store, environments: Environments, env: Env) -> Request | None:
    """Returns the request of a newer client, if that is why it ended."""
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    board, models, plugins = Board(store), Models(), Plugins.load()
    repositories = Repositories(board, home)
    bench, placer = Workbench(board, home, environments), Placer(board, home, repositories)
    shells, checkpoints, trials = Shells(bench), Checkpoints(board, bench), Trials(board, bench)
    checks, forecast = Checks(board, bench, shells), Forecast(board, bench, checkpoints)
    setups = Setups(board, bench, repositories, checks, shells)
    proof = Proof(board, bench, checks, checkpoints, Doubts(board, bench, checks, shells, trials))
    standing = Standing(board, bench, checkpoints, forecast, proof)
    worktrees = Worktrees(board, bench, placer, setups, checkpoints)
    scheduler = Scheduler(board, shells, checkpoints, standing, _max_running(home, env))
    archive = Archive(board, bench, repositories, checks, checkpoints, worktrees, scheduler, shells)
    merges = MergeQueue(
        board, bench, environments, proof, setups, trials, checkpoints, worktrees, archive, scheduler, shells, forecast
    )
    rechecking = Rechecking(board, environments, checkpoints, worktrees, setups, proof)
    initialising = Initialising(board, home, environments, repositories, placer, bench, shells, checks)
    dispatcher = Dispatcher(board, home, environments, placer, scheduler)
    grants = Grants(store, repositories)
    lifetime = Lifetime(scheduler)
    rounds = Rounds(
        *(board, home, environments, shells, bench, proof, setups),
        *(checkpoints, worktrees, merges, scheduler, grants, models, plugins),
    )
    services = (
        *(repositories, checkpoints, archive, merges, dispatcher, grants, lifetime, rechecking, initialising),
        Attempts(board, home, environments, models, checkpoints, dispatcher),
        Disk(board, home),
        GoalEdits(board),
        Publishing(board, bench, checkpoints, shells),
        Setup(home, models, plugins, initialising),
        Steering(board, home, environments, scheduler, grants, merges, rechecking),
        Timeline(board, home, environments, bench, placer, checkpoints, worktrees, scheduler),
        Views(board, home, repositories, standing),
    )
    board.listen(Titles(board, home, environments, models).on_update)
    board.listen(lambda task, update: None if isinstance(update, Delta | TaskChanged) else plugins.watch(task, update))

    await asyncio.to_thread(end_leftovers, home)
    await archive.recover()
    await merges.recover()
    await initialising.recover()
    scheduler.start(rounds.work)
    forecasting = asyncio.create_task(forecast.run())
    server = Server(home, store, Commands(board, services), lifetime.notice)
    await server.listen()
    loop.add_signal_handler(signal.SIGTERM, lifetime.end)

    await lifetime.last(server)
    forecasting.cancel()
    await merges.shut_down()
    await scheduler.shut_down()
    return lifetime.successor


def _max_running(home: Home, env: Env) -> int:
    with contextlib.suppress(AgentViewError):  # the commands that need the config report what is wrong with it
        return load_config(home, env).max_running
    return Config().max_running
