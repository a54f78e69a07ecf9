"""The REST answers under /repos/OWNER/NAME: a list is sent in pages, and None is "Not Found"."""

import io
import zipfile

from tests.support.github.records import HOST, Pull, moment

WORKFLOW = {"id": 5, "name": "CI", "state": "active", "path": ".github/workflows/ci.yml"}


def answer(repository, parts):
    numbered = {str(each.number): each for each in repository.issues + repository.pulls}
    match parts:
        case ["issues", number] if number in numbered:
            return issue_fields(numbered[number])
        case ["issues", number, "comments"] if number in numbered:
            return [comment_fields(each) for each in numbered[number].comments]
        case ["pulls", number, "reviews"] if number in numbered:
            return [comment_fields(each) | {"state": each.state} for each in numbered[number].reviews]
        case ["pulls", number, "comments"] if number in numbered:
            return [line_fields(repository, each) for each in numbered[number].line_comments]
        case ["actions", "workflows", *one]:
            return WORKFLOW if one else {"workflows": [WORKFLOW]}
        case ["actions", "runs" | "jobs" as kind, identity, *more]:
            for check in repository.checks:
                if identity == str(check.run_id if kind == "runs" else check.id):
                    return actions(repository, check).get((kind, *more))
    return None


def comment_fields(comment):
    return {
        "id": comment.id,
        "user": {"login": comment.author, "type": "Bot" if comment.author.endswith("[bot]") else "User"},
        "author_association": comment.association,
        "body": comment.body,
        "created_at": moment(comment.id),
    }


def issue_fields(issue):
    return comment_fields(issue) | {
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "state": "open" if issue.state == "OPEN" else "closed",
        "html_url": issue.url,
        "labels": [{"name": name} for name in issue.labels],
        "comments": len(issue.comments),
        **({"pull_request": {"html_url": issue.url}} if isinstance(issue, Pull) else {}),
    }


def line_fields(repository, comment):
    line = comment.line or 1
    lines = repository.git("show", f"{comment.commit}:{comment.path}", check=False).split("\n")[:line]
    return comment_fields(comment) | {
        "path": comment.path,
        "line": comment.line,
        "original_line": line,
        "commit_id": comment.commit,
        "diff_hunk": "\n+".join([f"@@ -0,0 +1,{line} @@", *lines]),
        "pull_request_review_id": comment.review_id,
        **({"in_reply_to_id": comment.reply_to} if comment.reply_to else {}),
    }


def actions(repository, check):
    """Each job has a run of its own."""
    status = {"status": "completed" if check.conclusion else "in_progress"}
    status["conclusion"] = check.conclusion and check.conclusion.lower()
    steps = [{"name": "Set up job", "number": 1, "status": "completed", "conclusion": "success"}]
    steps.append({"name": "Run tests", "number": 2, **status})
    job = {"id": check.id, "run_id": check.run_id, "name": check.name, "steps": steps, **status}
    run = {"id": check.run_id, "name": "CI", "workflow_id": 5, "run_attempt": 1, "head_sha": check.commit, **status}
    run["jobs_url"] = f"http://api.{HOST}/repos/{repository.name}/actions/runs/{check.run_id}/jobs"
    logs = [
        "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in text.splitlines())
        for text in ("Current runner version: 2", check.log)
    ]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for step, log in zip(steps, logs, strict=True):
            archive.writestr(f"{check.name}/{step['number']}_{step['name']}.txt", log)
    found = {("runs",): run, ("runs", "jobs"): {"total_count": 1, "jobs": [job]}, ("jobs",): job}
    if check.conclusion:
        found |= {("runs", "logs"): packed.getvalue(), ("jobs", "logs"): "".join(logs).encode()}
    return found
