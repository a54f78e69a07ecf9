"""The formats of the database."""

# Each entry takes the database from one format version to the next. Add to the end; never edit one.
MIGRATIONS = (
    """
    CREATE TABLE tasks (
        id TEXT PRIMARY KEY, git_dir TEXT NOT NULL, branch TEXT NOT NULL, closed INTEGER NOT NULL,
        changed_at REAL NOT NULL, body BLOB NOT NULL
    );
    CREATE INDEX tasks_by_age ON tasks (closed, changed_at);
    CREATE INDEX tasks_by_branch ON tasks (branch);
    CREATE TABLE events (
        task TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (task, seq)
    );
    CREATE INDEX events_by_type ON events (task, type, seq);
    CREATE TABLE facts (kind TEXT NOT NULL, key TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (kind, key));
    """,
    """
    CREATE TABLE pieces (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE INDEX tasks_by_repository ON tasks (git_dir);

    -- `Task.ending`, from the last two states in each task's log.
    CREATE TEMP TABLE changes AS
        SELECT task, row_number() OVER (PARTITION BY task ORDER BY seq DESC) AS back,
            json_extract(CAST(body AS TEXT), '$.state') AS state, json_extract(CAST(body AS TEXT), '$.detail') AS error
        FROM events WHERE type = 'state_changed' AND json_valid(CAST(body AS TEXT));
    CREATE INDEX temp.changes_by_task ON changes (task, back);
    CREATE TEMP TABLE endings (task TEXT PRIMARY KEY, ending TEXT);
    INSERT INTO endings SELECT task, json_object('state', ended.state, 'error', ended.error)
    FROM changes AS present JOIN changes AS ended USING (task) JOIN tasks ON tasks.id = task
    WHERE present.back = 1 AND json_valid(CAST(body AS TEXT)) AND ended.state IN ('done', 'failed') AND (
        ended.back = 1
        OR (ended.back = 2 AND present.state IN ('merged', 'discarded'))
        OR (ended.back = 2 AND present.state = 'stopped' AND ended.state = 'done'
            AND json_extract(CAST(body AS TEXT), '$.summary') IS NOT NULL)
    );
    UPDATE tasks SET body = CAST(
        json_set(CAST(body AS TEXT), '$.ending', json((SELECT ending FROM endings WHERE task = id))) AS BLOB
    ) WHERE id IN (SELECT task FROM endings);
    DROP TABLE endings;
    DROP TABLE changes;

    -- `Task.resolvable`, from the advice that such a refusal gave.
    UPDATE tasks SET body = CAST(json_set(CAST(body AS TEXT), '$.resolvable', json('true')) AS BLOB)
    WHERE json_valid(CAST(body AS TEXT)) AND json_extract(CAST(body AS TEXT), '$.refusal') LIKE '%--resolve%';
    """,
    """
    CREATE TABLE spending (at REAL NOT NULL, task TEXT NOT NULL, tokens INTEGER NOT NULL, cost REAL);
    CREATE INDEX spending_by_time ON spending (at);

    -- With quotes for its marks, a list of pieces is a string, and the row is JSON again.
    CREATE TEMP TABLE totals AS
        SELECT id, json_extract(body, '$.created_at') AS created_at, json_extract(body, '$.usage.cost') AS cost,
            json_extract(body, '$.usage.input_tokens') + json_extract(body, '$.usage.output_tokens') AS tokens
        FROM (SELECT id, replace(CAST(body AS TEXT), char(31), '"') AS body FROM tasks) WHERE json_valid(body);
    CREATE TEMP TABLE replies AS
        SELECT task, json_extract(body, '$.at') AS at, json_extract(body, '$.usage.cost') AS cost, coalesce(
            json_extract(body, '$.usage.input_tokens') + json_extract(body, '$.usage.output_tokens'), 0
        ) AS tokens
        FROM (SELECT task, CAST(body AS TEXT) AS body FROM events WHERE type = 'reply') WHERE json_valid(body);
    CREATE INDEX temp.totals_by_task ON totals (id);
    -- A fork's log begins with copies, which another task paid for.
    DELETE FROM replies WHERE at < (SELECT created_at FROM totals WHERE id = task);
    CREATE INDEX temp.replies_by_task ON replies (task);

    -- Each reply says what it cost. What else a task spent is entered at the time of its last one.
    INSERT INTO spending SELECT at, task, tokens, cost FROM replies WHERE at > 0 AND (tokens > 0 OR cost > 0);
    INSERT INTO spending SELECT * FROM (
        SELECT coalesce(max(at), created_at) AS last, id, totals.tokens - total(replies.tokens) AS more_tokens,
            max(totals.cost - total(replies.cost), 0) AS more_cost
        FROM totals LEFT JOIN replies ON task = id GROUP BY id
    ) WHERE last > 0 AND (more_tokens > 0 OR more_cost > 1e-9);
    DROP TABLE replies;
    DROP TABLE totals;

    CREATE TABLE search (
        task TEXT PRIMARY KEY, keys BLOB NOT NULL, title BLOB NOT NULL, files BLOB NOT NULL, rest BLOB NOT NULL,
        footprint BLOB NOT NULL
    );
    CREATE TABLE indexed (task TEXT PRIMARY KEY, outcome TEXT) WITHOUT ROWID;
    """,
)
