from tests.support.scripts import finish, write


def published(project, github, *later, follow=False, **options):
    """A task that wrote app.txt, with its script and its pull request."""
    script = project.model.script(write("app.txt", "one\n"), finish(), *later)
    task = project.rest(project.start(script, **options))
    project.client.publish(task.id, follow=follow)
    return task, script, github.pulls[-1]


def synced(project, task):
    project.client.sync()
    return project.client.task(task.id)


def after_its_round(project, task):
    """Once the news has gone to its agent, and what the agent made of it has been pushed or held."""
    project.client.sync()
    (now,) = project.client.wait(task.id)
    assert now.pull_request.attention or now.pull_request.tree == now.tree
    project.client.sync()
    return project.rest(task)
