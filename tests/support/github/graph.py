"""GraphQL. The selected fields are picked out of dicts, since gh rejects a field that it did not ask for."""

import shlex

import graphql

from tests.support.github.records import HOST, Pull, moment

VIEWER = "me"


class Refusal(Exception):
    def __init__(self, message, kind="NOT_FOUND"):
        self.error = {"type": kind, "message": message}


def answer(repositories, query, variables):
    definitions = graphql.parse(query).definitions
    fragments = {each.name.value: each for each in definitions if each.kind == "fragment_definition"}

    def pick(data, node):
        if data is None or not node.selection_set:
            return data
        if isinstance(data, list):
            return [pick(each, node) for each in data]
        picked = {}
        for each in node.selection_set.selections:
            if each.kind == "field":
                value = data.get(each.name.value)
                if callable(value):
                    given = {one.name.value: one.value for one in each.arguments or ()}
                    given = {name: graphql.value_from_ast_untyped(one, variables) for name, one in given.items()}
                    value = value(**{name: one for name, one in given.items() if one not in (None, graphql.Undefined)})
                picked[(each.alias or each.name).value] = pick(value, each)
                continue
            fragment = fragments[each.name.value] if each.kind == "fragment_spread" else each
            if data.get("__typename") in (None, fragment.type_condition.name.value):
                picked |= pick(data, fragment)
        return picked

    try:
        (operation,) = (each for each in definitions if each.kind == "operation_definition")
        return {"data": pick(Root(repositories).fields(), operation)}
    except Refusal as refusal:
        return {"data": None, "errors": [refusal.error]}


def pages(items, shown=lambda item: item):
    def page(first=100, last=None, after="0", **_):
        if first > 100:
            raise Refusal(f"Requesting {first} records exceeds the `first` limit of 100 records.", "EXCESSIVE")
        start = max(len(items) - last, 0) if last else int(after or 0)
        nodes = [shown(item) for item in items[start : start + first]]
        more = {"hasNextPage": start + first < len(items), "endCursor": str(start + first)}
        return {"nodes": nodes, "totalCount": len(items), "issueCount": len(items), "pageInfo": more}

    return page


def user(login):
    return {"__typename": "User", "id": f"U_{login}", "login": login, "name": login}


def comment_fields(comment):
    return {
        "id": f"C_{comment.id}",
        "author": user(comment.author),
        "authorAssociation": comment.association,
        "body": comment.body,
        "isMinimized": comment.hidden,
        "state": comment.state,
        "commit": {"oid": comment.commit},
        "createdAt": moment(comment.id),
        "submittedAt": None if comment.state == "PENDING" else moment(comment.id),
        "url": f"http://{HOST}/comments/{comment.id}",
        "viewerDidAuthor": comment.author == VIEWER,
    }


def check_fields(repository, check):
    if check.outside:
        place = {"targetUrl": f"http://ci.localhost/{check.id}", "createdAt": moment(check.id)}
        return {"__typename": "StatusContext", "context": check.name, "state": check.conclusion or "PENDING", **place}
    return {
        "__typename": "CheckRun",
        "name": check.name,
        "status": "COMPLETED" if check.conclusion else "IN_PROGRESS",
        "conclusion": check.conclusion,
        "startedAt": moment(check.id),
        "completedAt": check.conclusion and moment(check.id),
        "detailsUrl": f"{repository.url}/actions/runs/{check.run_id}/job/{check.id}",
        "checkSuite": {"workflowRun": {"event": "pull_request", "workflow": {"name": "CI"}}},
    }


def issue_fields(issue):
    return {
        "__typename": "Issue",
        "id": f"N_{issue.id}",
        **{name: getattr(issue, name) for name in ("number", "title", "body", "state", "url")},
        "closed": issue.state != "OPEN",
        "author": user(issue.author),
        "authorAssociation": issue.association,
        "createdAt": moment(issue.id),
        "updatedAt": moment(issue.id),
        "labels": pages(issue.labels, lambda name: {"id": name, "name": name}),
        "comments": pages(issue.comments, comment_fields),
    } | (pull_fields(issue) if isinstance(issue, Pull) else {})


def pull_fields(pull):
    head, source = pull.head, pull.source.name.split("/")
    checks = [check_fields(pull.repository, each) for each in pull.repository.checks if each.commit == head]
    commit = {"oid": head, "statusCheckRollup": {"contexts": pages(checks)} if checks else None}
    return {
        "__typename": "PullRequest",
        "isDraft": pull.draft,
        "baseRefName": pull.base,
        "baseRefOid": lambda: pull.repository.tip(pull.base),
        "headRefName": pull.branch,
        "headRefOid": head,
        "headRepositoryOwner": user(source[0]),
        "headRepository": {"id": pull.source.name, "name": source[1], "nameWithOwner": pull.source.name},
        "isCrossRepository": pull.source is not pull.repository,
        "mergeable": pull.mergeable,
        "mergeCommit": {"oid": pull.merge_commit} if pull.merge_commit else None,
        "mergedAt": moment(pull.id) if pull.merge_commit else None,
        "reviewDecision": pull.decision,
        "reviews": pages(pull.reviews, comment_fields),
        "latestReviews": pages(list({each.author: each for each in pull.reviews}.values()), comment_fields),
        "commits": pages([{"commit": commit}]),
    }


class Root:
    def __init__(self, repositories):
        self.repositories = repositories

    def fields(self):
        return {
            "viewer": user(VIEWER),
            "repository": lambda owner, name: self.repository(f"{owner}/{name}"),
            "node": lambda id: issue_fields(self.find(id)),
            "search": self.search,
            "createPullRequest": self.create,
            "updatePullRequest": self.update,
            "addComment": self.comment,
            "__type": lambda name: {"fields": [{"name": "event"}] if name == "WorkflowRun" else [], "enumValues": []},
        }

    def find(self, identity):
        everything = (each for one in self.repositories.values() for each in one.pulls + one.issues)
        return next(each for each in everything if f"N_{each.id}" == identity)

    def repository(self, name):
        if not (repository := self.repositories.get(name)):
            raise Refusal(f"Could not resolve to a Repository with the name '{name}'.")

        def numbered(items, kind):
            def one(number):
                if found := [each for each in items if each.number == number]:
                    return issue_fields(found[0])
                raise Refusal(f"Could not resolve to {kind} with the number of {number}.")

            return one

        def listed(items):
            def some(states=("OPEN", "CLOSED", "MERGED"), headRefName=None, **paging):
                found = [each for each in items if each.state in states]
                found = [each for each in found if not headRefName or each.branch == headRefName]
                return pages(found[::-1], issue_fields)(**paging)

            return some

        labels = sorted({label for issue in repository.issues for label in issue.labels})
        return {
            "id": name,
            "name": name.split("/")[1],
            "nameWithOwner": name,
            "owner": user(name.split("/")[0]),
            "url": repository.url,
            "defaultBranchRef": {"name": "main"},
            "viewerPermission": repository.permission,
            "hasIssuesEnabled": repository.has_issues,
            "isFork": bool(repository.parent),
            "parent": lambda: repository.parent and self.repository(repository.parent.name),
            "labels": pages(labels, lambda label: {"id": label, "name": label}),
            "issues": listed(repository.issues),
            "pullRequests": listed(repository.pulls),
            "issue": numbered(repository.issues, "an Issue"),
            "pullRequest": numbered(repository.pulls, "a PullRequest"),
            "issueOrPullRequest": numbered(repository.issues + repository.pulls, "an issue or pull request"),
        }

    def search(self, query, last=100, after=0, **_):
        terms = [word.partition(":")[::2] for word in shlex.split(query.replace("'", ""))]
        labels = {value.lower() for name, value in terms if name == "label"}
        found = [
            issue
            for issue in self.repositories[dict(terms)["repo"]].issues
            if labels <= {label.lower() for label in issue.labels}
            and dict(terms).get("state", issue.state).upper() == issue.state
        ]
        return pages(found[::-1], issue_fields)(first=last, after=after)  # a search counts `last` from its start

    def create(self, input):
        repository, base = self.repositories[input["repositoryId"]], input["baseRefName"]
        owner, _, branch = input["headRefName"].rpartition(":")
        source = self.repositories.get(f"{owner}/{repository.name.split('/')[1]}") if owner else repository
        if not (source and source.tip(branch)):
            raise Refusal("Head sha can't be blank, Head ref must be a branch", "UNPROCESSABLE")
        if not repository.tip(base):
            raise Refusal("Base sha can't be blank, Base ref must be a branch", "UNPROCESSABLE")
        if any((each.source, each.branch, each.state) == (source, branch, "OPEN") for each in repository.pulls):
            raise Refusal(f"A pull request already exists for {input['headRefName']}.", "UNPROCESSABLE")
        place = {"source": source, "branch": branch, "base": base, "draft": input.get("draft", False)}
        pull = Pull(repository, repository.next_number(), *self.checked(input), author=VIEWER, **place)
        if repository.git("rev-list", "--count", f"{repository.tip(base)}..{pull.head}") == "0":
            raise Refusal(f"No commits between {base} and {branch}", "UNPROCESSABLE")
        repository.pulls.append(pull)
        return {"pullRequest": issue_fields(pull)}

    def update(self, input):
        pull = self.find(input["pullRequestId"])
        pull.title, pull.body = self.checked({"title": pull.title, "body": pull.body} | input)
        pull.base = input.get("baseRefName", pull.base)
        return {"pullRequest": issue_fields(pull)}

    def checked(self, input):
        for name, most in (("title", 256), ("body", 65536)):
            if len(input.get(name, "")) > most:
                raise Refusal(f"{name.title()} is too long (maximum is {most} characters)", "UNPROCESSABLE")
        return input["title"], input.get("body", "")

    def comment(self, input):
        comment = self.find(input["subjectId"]).comment(input["body"], author=VIEWER)
        return {"commentEdge": {"node": comment_fields(comment)}}
