"""What someone with no model is told of the agents that they have."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sessions.agent.outside.catalog import known_agents, missing_adapters
from sessions.config import Config
from sessions.errors import NoModelError
from sessions.home import Home
from sessions.providers.catalog import HOW_TO_CONNECT, Model, resolve_model
from sessions.reports import Finding
from sessions.text import listing


def model_or_offer(config: Config, env: Mapping[str, str], name: str | None) -> Model:
    """As `resolve_model`, but where there is no default model, the error offers the agents."""
    try:
        return resolve_model(config, env, name)
    except NoModelError as error:
        if name:
            raise
        agents, adapters = list(known_agents(config, env)), missing_adapters(config, env)
        offers = [f"Tasks can run on an agent instead: {listing(agents)}."] if agents else []
        offers += [f"To run tasks on {agent}, install its adapter: `{how}`." for agent, how in adapters.items()]
        raise NoModelError(_offered(str(error), offers, [*agents, *adapters], Home.locate(env).config_file)) from None


def instead_of_a_model(problem: str, agents: Mapping[str, Finding], config_file: Path) -> Finding:
    """`doctor`'s line for the model, given what it found of each agent."""
    usable = [name for level in ("ok", "warning") for name, finding in agents.items() if finding.level == level]
    names, when = usable or list(agents), "" if usable else ", after the step that its line gives"
    text = _offered(problem, [f"Tasks can run on an agent instead{when}: {listing(names)}."], names, config_file)
    return Finding("model", "warning" if usable and problem == HOW_TO_CONNECT else "error", text)


def _offered(problem: str, offers: Sequence[str], agents: Sequence[str], config_file: Path) -> str:
    if not agents:
        return problem
    how = (
        f"{' '.join(offers)} Give `agent-view run` the option `--agent {agents[0]}`. To make that the default, choose "
        f'it in `agent-view`, or put `agent = "{agents[0]}"` at the top of {config_file}.'
    )
    if problem == HOW_TO_CONNECT:  # most who have an agent have no key, so the agent comes first
        return f"No model is set up. {how} For a model, set ANTHROPIC_API_KEY or OPENAI_API_KEY."
    return f"{problem} {how}"
