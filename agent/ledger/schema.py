"""The database's versions. A released migration never changes: add one after it."""

APPLICATION_ID = 0x46415254

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """
        CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            parent TEXT REFERENCES sessions (id),
            repository TEXT NOT NULL,
            kind TEXT NOT NULL,
            started TEXT NOT NULL,
            updated TEXT NOT NULL
        )
        """,
        "CREATE INDEX sessions_by_repository ON sessions (repository, updated) WHERE parent IS NULL",
        "CREATE INDEX sessions_by_parent ON sessions (parent, updated)",
        """
        CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            session TEXT NOT NULL REFERENCES sessions (id),
            type TEXT NOT NULL,
            time TEXT NOT NULL,
            data TEXT NOT NULL
        )
        """,
        "CREATE INDEX events_by_session ON events (session, type)",
        "CREATE INDEX usage_by_time ON events (time) WHERE type = 'usage'",
        """
        CREATE TABLE outputs (
            repository TEXT NOT NULL,
            handle TEXT NOT NULL,
            stored TEXT NOT NULL,
            body BLOB NOT NULL,
            PRIMARY KEY (repository, handle)
        )
        """,
        """
        CREATE TABLE bench_runs (
            batch TEXT NOT NULL,
            task TEXT NOT NULL,
            arm TEXT NOT NULL,
            repeat INTEGER NOT NULL,
            verdict TEXT NOT NULL,
            trace_id TEXT,
            data TEXT NOT NULL,
            PRIMARY KEY (batch, task, arm, repeat)
        )
        """,
        """
        CREATE VIEW ledger AS
        SELECT
            e.session AS trace_id,
            json_extract(e.data, '$.turn') AS turn_index,
            json_extract(e.data, '$.model') AS model,
            json_extract(e.data, '$.usage.prompt_tokens') AS prompt_tokens,
            json_extract(e.data, '$.usage.completion_tokens') AS completion_tokens,
            json_extract(e.data, '$.usage.prompt_tokens')
                + json_extract(e.data, '$.usage.completion_tokens') AS total_tokens,
            json_extract(e.data, '$.usage.cached_tokens') AS cached_tokens,
            json_extract(e.data, '$.usage.cache_write_tokens') AS cache_write_tokens,
            json_extract(e.data, '$.usage.reasoning_tokens') AS reasoning_tokens,
            json_extract(e.data, '$.cost') AS cost,
            (
                SELECT group_concat(json_extract(call.value, '$.name'), ',')
                FROM events r, json_each(r.data, '$.calls') call
                WHERE r.id = (
                    SELECT min(id) FROM events WHERE session = e.session AND type = 'reply' AND id > e.id
                ) AND json_extract(r.data, '$.turn') = json_extract(e.data, '$.turn')
            ) AS tool_name,
            (
                SELECT count(*) FROM events WHERE session = e.session AND type = 'tool_call' AND id < e.id
            ) AS tool_count_so_far,
            e.time AS event_time,
            json_extract(e.data, '$.usage.estimated') AS estimated,
            json_extract(e.data, '$.purpose') AS purpose,
            json_extract(e.data, '$.seconds') AS seconds,
            json_extract(e.data, '$.split.system') AS system_tokens,
            json_extract(e.data, '$.split.tools') AS tools_tokens,
            json_extract(e.data, '$.split.task') AS task_tokens,
            json_extract(e.data, '$.split.state') AS state_tokens,
            json_extract(e.data, '$.split.history') AS history_tokens,
            json_extract(e.data, '$.split.results') AS results_tokens,
            (
                SELECT json_extract(data, '$.policy.name') FROM events
                WHERE session = e.session AND type = 'configured' AND id < e.id ORDER BY id DESC LIMIT 1
            ) AS policy,
            s.parent AS parent_trace_id,
            s.repository AS repository
        FROM events e JOIN sessions s ON s.id = e.session
        WHERE e.type = 'usage'
        """,
        """
        CREATE VIEW tool_calls AS
        SELECT
            session AS trace_id,
            json_extract(data, '$.call.id') AS call_id,
            json_extract(data, '$.call.name') AS tool_name,
            json_extract(data, '$.call.arguments') AS arguments,
            json_extract(data, '$.outcome.ok') AS ok,
            NOT json_extract(data, '$.outcome.ok')
                AND json_extract(data, '$.outcome.tests') IS NULL AS failed,
            json_extract(data, '$.plan') AS plan_id,
            json_extract(data, '$.raw_tokens') AS raw_tokens,
            json_extract(data, '$.shown_tokens') AS shown_tokens,
            json_extract(data, '$.handle') AS handle,
            json_extract(data, '$.seconds') AS seconds,
            time AS event_time,
            (SELECT parent FROM sessions WHERE id = session) AS parent_trace_id,
            (SELECT repository FROM sessions WHERE id = session) AS repository
        FROM events WHERE type = 'tool_result'
        """,
        """
        CREATE VIEW runs AS
        SELECT
            session AS trace_id,
            json_extract(data, '$.status') AS status,
            json_extract(data, '$.usage.prompt_tokens')
                + json_extract(data, '$.usage.completion_tokens') AS total_tokens,
            json_extract(data, '$.cost') AS cost,
            json_extract(data, '$.usage.estimated') AS estimated,
            json_extract(data, '$.turns') AS turns,
            json_extract(data, '$.tool_calls') AS tool_calls,
            json_extract(data, '$.seconds') AS seconds,
            time AS event_time,
            json_extract(data, '$.reason') AS reason,
            json_extract(data, '$.tests') AS tests,
            (SELECT kind FROM sessions WHERE id = session) AS kind,
            (SELECT repository FROM sessions WHERE id = session) AS repository
        FROM events WHERE type = 'result'
        """,
        """
        CREATE VIEW failed_requests AS
        SELECT
            session AS trace_id,
            json_extract(data, '$.turn') AS turn_index,
            json_extract(data, '$.reason') AS reason,
            time AS event_time,
            json_extract(data, '$.retry_in') AS retry_in,
            (
                SELECT json_extract(data, '$.model.name') FROM events
                WHERE session = e.session AND type = 'configured' AND id < e.id ORDER BY id DESC LIMIT 1
            ) AS model,
            (SELECT parent FROM sessions WHERE id = session) AS parent_trace_id,
            (SELECT repository FROM sessions WHERE id = session) AS repository
        FROM events e WHERE type = 'request_failed'
        """,
    ),
)
