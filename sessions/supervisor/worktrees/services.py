"""This layer's services, put together for the layers above it."""

from sessions.supervisor.core.services import Core
from sessions.supervisor.worktrees.accepted import AcceptedFiles
from sessions.supervisor.worktrees.apps import Apps
from sessions.supervisor.worktrees.checkpoints import Checkpoints
from sessions.supervisor.worktrees.checks import Checks
from sessions.supervisor.worktrees.doubts import Doubts
from sessions.supervisor.worktrees.following import Following
from sessions.supervisor.worktrees.git_worker import GitWorker
from sessions.supervisor.worktrees.grants import Grants
from sessions.supervisor.worktrees.outcomes import TaskOutcomes
from sessions.supervisor.worktrees.placement import TaskAllocator
from sessions.supervisor.worktrees.preparation import Preparation
from sessions.supervisor.worktrees.proof import Proof
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.supervisor.worktrees.setups import Setups
from sessions.supervisor.worktrees.shells import Shells
from sessions.supervisor.worktrees.spare_pool import SparePool
from sessions.supervisor.worktrees.spare_setups import SpareSetups
from sessions.supervisor.worktrees.spares import Spares
from sessions.supervisor.worktrees.trial_checkouts import TrialCheckouts
from sessions.workspace.cluster.access import ClusterAccess


class Worktrees:
    def __init__(self, core: Core) -> None:
        tasks = core.tasks
        self.git_worker = git_worker = GitWorker(tasks, core.home, core.environments)
        self.repositories = Repositories(tasks)
        self.grants = Grants(tasks.store, self.repositories)
        self.allocator = TaskAllocator(tasks, core.home, self.repositories)
        self.shells = Shells(git_worker, ClusterAccess(core.home))
        self.following = Following(tasks, git_worker, self.shells)
        self.checkpoints = Checkpoints(tasks, git_worker, self.following)
        self.outcomes = TaskOutcomes(tasks, core.home, git_worker, self.checkpoints)
        self.trials = TrialCheckouts(tasks, git_worker)
        self.checks = Checks(tasks, git_worker, self.shells)
        accepted = AcceptedFiles(tasks, git_worker)
        self.setups = Setups(tasks, git_worker, self.repositories, self.checks, self.shells, self.trials, accepted)
        self.preparation = Preparation(tasks, git_worker, self.allocator, self.setups, self.checkpoints)
        doubts = Doubts(tasks, git_worker, self.checks, self.shells, self.trials)
        self.proof = Proof(tasks, git_worker, self.checks, self.checkpoints, doubts)
        spare_setups = SpareSetups(tasks, git_worker, self.repositories, self.checks, self.shells)
        self.spare_pool = SparePool(tasks, git_worker, self.allocator, self.shells, spare_setups)
        self.spares = Spares(git_worker, self.repositories, self.checks, self.spare_pool, accepted)
        self.apps = Apps(tasks, self.checkpoints, self.spares)
