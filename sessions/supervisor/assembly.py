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
from sessions.supervisor.commands.attempts import Attempts
from sessions.supervisor.commands.discarding import Discarding
from sessions.supervisor.commands.disk import Disk
from sessions.supervisor.commands.dispatch import Dispatcher
from sessions.supervisor.commands.goal_edits import GoalEdits
from sessions.supervisor.commands.initialising import Initialising
from sessions.supervisor.commands.occasional import OccasionalServices
from sessions.supervisor.commands.queries import Queries
from sessions.supervisor.commands.rechecking import Rechecking
from sessions.supervisor.commands.reporting import Reporting
from sessions.supervisor.commands.reviewing import Reviewing
from sessions.supervisor.commands.rewinding import Rewinding
from sessions.supervisor.commands.settings import SettingsCommands
from sessions.supervisor.commands.sharing import Sharing
from sessions.supervisor.commands.splitting import Splitting
from sessions.supervisor.commands.steering import Steering
from sessions.supervisor.commands.teams import TeamCommands
from sessions.supervisor.commands.unread import UnreadMarks
from sessions.supervisor.core.daily_limit import DailyLimit
from sessions.supervisor.core.environments import Env, Environments
from sessions.supervisor.core.handlers import Handlers
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.core.services import Core
from sessions.supervisor.merging.auto_merge import AutoMerger
from sessions.supervisor.merging.forecast import ForecastWatcher
from sessions.supervisor.merging.preview import MergePreviews
from sessions.supervisor.merging.queue import MergeQueue
from sessions.supervisor.merging.standing import Standing
from sessions.supervisor.notifying.notifier import Notifier
from sessions.supervisor.notifying.sending import Sender
from sessions.supervisor.running.archive import Archive
from sessions.supervisor.running.gates import GATES
from sessions.supervisor.running.rounds import RoundRunner
from sessions.supervisor.running.scheduler import Scheduler
from sessions.supervisor.running.titles import Titles
from sessions.supervisor.search.finder import Finder
from sessions.supervisor.serving.lifetime import Lifetime
from sessions.supervisor.serving.server import Server
from sessions.supervisor.serving.succession import Successor
from sessions.supervisor.teams.budget import Budgets
from sessions.supervisor.teams.keeper import TeamKeeper
from sessions.supervisor.worktrees.moved_repositories import MovedRepositories
from sessions.supervisor.worktrees.prover import Prover
from sessions.supervisor.worktrees.services import Worktrees
from sessions.workspace.execution.shell import end_leftovers

_THREADS = 32  # they mostly wait for git, and a slow repository must not hold up the others
_PROOF_GRACE_SECONDS = 5  # to end its processes


async def supervise(home: Home, store: Store, env: Env, in_memory: dict[str, Env]) -> Successor | None:
    """Returns what is to take over, if that is why it ended. `in_memory` then has the tasks' environments for it."""
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    tasks, plugins = TaskRegistry(store), Plugins.load()
    core = Core(home, tasks, Environments(tasks, home, env, in_memory), Models(), plugins, DailyLimit(tasks, home))
    worktrees, sender = Worktrees(core), Sender(home, env)
    Notifier(core, sender).start()

    scheduler = Scheduler(tasks, worktrees, _max_running(home, env))
    archive = Archive(tasks, worktrees, scheduler)
    tasks.listen(Titles(core).on_update)
    tasks.listen(lambda task, update: None if isinstance(update, Delta | TaskChanged) else plugins.watch(task, update))

    forecast = ForecastWatcher(tasks, worktrees.git_worker, worktrees.checkpoints)
    standing, merges = Standing(tasks, worktrees, forecast), MergeQueue(core, worktrees, archive, forecast)

    rechecking, initialising = Rechecking(core, worktrees), Initialising(core, worktrees)
    prover = Prover(tasks, worktrees.spares)
    dispatcher, lifetime = Dispatcher(core, worktrees, scheduler), Lifetime(scheduler, merges, prover)
    rounds = RoundRunner(core, worktrees, scheduler, GATES, Budgets(tasks))
    teams = TeamCommands(tasks, archive, merges, rechecking)
    reviewing, auto_merger = Reviewing(rounds, rechecking), AutoMerger(tasks, standing, merges)
    marks, finder = UnreadMarks(tasks, worktrees.repositories), Finder(store, worktrees.repositories)
    occasional = OccasionalServices(core, worktrees, archive, merges.tidier, dispatcher, rechecking, initialising, env)
    lifetime.stay_while(occasional.watches_pull_requests)
    handlers = Handlers(
        *(marks, finder, reviewing, auto_merger),
        *(worktrees.repositories, worktrees.grants, worktrees.checkpoints, worktrees.apps),
        *(merges, rechecking, initialising, dispatcher, lifetime),
        *(sender, core.daily_limit),
        Attempts(core, worktrees, dispatcher),
        Discarding(tasks, worktrees, archive, merges, teams),
        Disk(core, worktrees, archive),
        GoalEdits(tasks),
        MergePreviews(tasks, worktrees),
        Queries(tasks, home, worktrees.repositories, standing),
        Reporting(tasks, worktrees.repositories, core.daily_limit, standing),
        Rewinding(core, worktrees, scheduler, merges),
        SettingsCommands(home, core.models),
        Sharing(store, worktrees.repositories),
        Splitting(core, dispatcher),
        Steering(core, worktrees, scheduler, merges, rechecking, teams),
        loaders=occasional.loaders,
    )

    for spared in await asyncio.to_thread(end_leftovers, home):
        worktrees.shells.report_spared(spared.task_id, spared.sentence)
    await worktrees.apps.stop_all()
    lifetime.stay_while(worktrees.apps.any_running)
    rechecking.recover()
    await archive.recover()
    await merges.recover()
    await initialising.recover()
    await occasional.recover()
    await teams.recover()
    reviewing.recover()
    TeamKeeper(tasks).start()
    scheduler.start(rounds.work, standing.settle)
    auto_merging = asyncio.create_task(auto_merger.run())
    indexing = asyncio.create_task(finder.run())
    forecasting = asyncio.create_task(forecast.run())
    releasing = asyncio.create_task(core.daily_limit.run())
    lifetime.stay_while(core.daily_limit.has_paused_tasks)
    proving = asyncio.create_task(prover.run())
    occasional.resume_watching()
    server = Server(
        home, store, handlers, lifetime, MovedRepositories(core, worktrees.repositories, worktrees.following), marks
    )
    await server.listen()
    loop.add_signal_handler(signal.SIGTERM, lifetime.end)

    await server.serve()
    auto_merging.cancel()
    indexing.cancel()
    forecasting.cancel()
    releasing.cancel()
    proving.cancel()
    occasional.stop_watching()
    await worktrees.apps.stop_all()
    await merges.shut_down()
    await scheduler.shut_down()
    await asyncio.wait([proving], timeout=_PROOF_GRACE_SECONDS)
    return lifetime.successor


def _max_running(home: Home, env: Env) -> int:
    with contextlib.suppress(AgentViewError):  # the commands that need the config report what is wrong with it
        return load_config(home, env).max_running
    return Config().max_running
