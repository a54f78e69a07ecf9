"""What there is one of in a supervisor, and every layer may use."""

from dataclasses import dataclass

from sessions.home import Home
from sessions.plugins import Plugins
from sessions.providers.models import Models
from sessions.supervisor.core.daily_limit import DailyLimit
from sessions.supervisor.core.environments import Environments
from sessions.supervisor.core.registry import TaskRegistry


@dataclass(frozen=True)
class Core:
    home: Home
    tasks: TaskRegistry
    environments: Environments
    models: Models
    plugins: Plugins
    daily_limit: DailyLimit
