"""Running a task's commands on a Ray cluster.

    the supervisor         a process of its own      on a worker
    `ClusterShell`  <--->  `driver`  <--- Ray --->   `actor`  <--->  `runner`, with a `WorkerMirror` and a `Shell`

Ray places the actor and carries bytes. What they mean is in `messages.py`, and only the two ends know it.
"""
