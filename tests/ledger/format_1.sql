-- A ledger as the first release wrote it. Never change this file: every later release must open it.
PRAGMA application_id = 1178686036;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE bench_runs (
            batch TEXT NOT NULL,
            task TEXT NOT NULL,
            arm TEXT NOT NULL,
            repeat INTEGER NOT NULL,
            verdict TEXT NOT NULL,
            trace_id TEXT,
            data TEXT NOT NULL,
            PRIMARY KEY (batch, task, arm, repeat)
        );
CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            session TEXT NOT NULL REFERENCES sessions (id),
            type TEXT NOT NULL,
            time TEXT NOT NULL,
            data TEXT NOT NULL
        );
INSERT INTO "events" VALUES(1,'s1','session','2026-12-25T19:43:42.811308Z','{"session":"s1","repository":"/repo","kind":"fix","parent":null}');
INSERT INTO "events" VALUES(2,'s1','configured','2026-12-25T19:43:42.813512Z','{"model":{"name":"m","context_window":null,"max_output_tokens":null,"prices":{"input":3.0,"output":15.0,"cache_read":0.3,"cache_write":3.75,"tiers":[]},"tool_calls":"native","cache_marks":false,"cache_seconds":null,"vision":false,"sampling":{}},"policy":{"name":"default","description":"","slim_system_prompt":true,"slim_tool_definition":true,"tools":null,"parallel_tool_calls":true,"open_with_failure":true,"opening_code_tokens":1200,"compact_tool_result":true,"outline_large_files":true,"large_file_tokens":2000,"result_tokens":600,"search_tokens":400,"read_tokens":12000,"batch_tokens":24000,"deduplicate_lines":true,"context_summary":true,"fold":"priced","fold_patience":1.5,"fold_every":5,"keep_steps":2,"context_slim_threshold":null,"state_code_tokens":40000,"state_code_steps":36,"model_summary":false,"max_total_tokens":null,"max_prompt_tokens_per_turn":null,"max_completion_tokens_per_turn":16000,"max_tool_calls":500,"max_cost":null,"max_cost_per_day":null,"loop_guard":true,"max_handbacks":3,"protect_failing_tests":false,"stop_at_green":false,"max_restarts":0,"fallback":null,"fallback_after_failed_calls":6,"fallback_after_rereads":6},"system":"You fix code.","tools":[],"kind":"fix","reason":""}');
INSERT INTO "events" VALUES(3,'s1','user','2026-12-25T19:43:42.815877Z','{"text":"Fix it","steering":false,"images":[]}');
INSERT INTO "events" VALUES(4,'s1','observation','2026-12-25T19:43:42.816457Z','{"source":"check","outcome":{"parts":["1 failed"],"ok":true,"raw":null,"edits":[],"tests":null,"note":null},"shown":["1 failed"],"handle":"91bd58c833","raw_tokens":2,"shown_tokens":2}');
INSERT INTO "events" VALUES(5,'s1','usage','2026-12-25T19:43:42.819630Z','{"turn":1,"model":"m","usage":{"prompt_tokens":500,"completion_tokens":30,"cached_tokens":0,"cache_write_tokens":500,"reasoning_tokens":null,"estimated":false},"cost":0.002325,"split":{"system":8,"tools":0,"task":6,"state":0,"history":0,"results":2},"prices":{"input":3.0,"output":15.0,"cache_read":0.3,"cache_write":3.75,"tiers":[]},"reusable_tokens":0,"purpose":"step","seconds":0.0}');
INSERT INTO "events" VALUES(6,'s1','reply','2026-12-25T19:43:42.821677Z','{"turn":1,"text":"Next.","calls":[{"id":"c2","name":"run_plan","arguments":{},"problem":"","extras":{}}],"reasoning":"","extras":{},"cut_short":false}');
INSERT INTO "events" VALUES(7,'s1','tool_call','2026-12-25T19:43:42.822732Z','{"call":{"id":"c0","name":"read_file_lines","arguments":{"path":"a.py"},"problem":"","extras":{}},"effect":"read","plan":"c2"}');
INSERT INTO "events" VALUES(8,'s1','tool_result','2026-12-25T19:43:42.823755Z','{"call":{"id":"c0","name":"read_file_lines","arguments":{"path":"a.py"},"problem":"","extras":{}},"outcome":{"parts":[{"path":"a.py","start":1,"text":"a_value_0 = compute(0)\na_value_1 = compute(1)\n","label":""}],"ok":true,"raw":null,"edits":[],"tests":null,"note":null},"shown":[{"path":"a.py","start":1,"text":"a_value_0 = compute(0)\na_value_1 = compute(1)\n","label":""}],"handle":"0725c8f96a","raw_tokens":25,"shown_tokens":25,"repeated_tokens":0,"reread":false,"plan":"c2","seconds":0.0}');
INSERT INTO "events" VALUES(9,'s1','tool_call','2026-12-25T19:43:42.827175Z','{"call":{"id":"c1","name":"read_file_lines","arguments":{"path":"b.py"},"problem":"","extras":{}},"effect":"read","plan":"c2"}');
INSERT INTO "events" VALUES(10,'s1','tool_result','2026-12-25T19:43:42.827283Z','{"call":{"id":"c1","name":"read_file_lines","arguments":{"path":"b.py"},"problem":"","extras":{}},"outcome":{"parts":[{"path":"b.py","start":1,"text":"b_value_0 = compute(0)\nb_value_1 = compute(1)\n","label":""}],"ok":true,"raw":null,"edits":[],"tests":null,"note":null},"shown":[{"path":"b.py","start":1,"text":"b_value_0 = compute(0)\nb_value_1 = compute(1)\n","label":""}],"handle":"5e9f723103","raw_tokens":25,"shown_tokens":25,"repeated_tokens":0,"reread":false,"plan":"c2","seconds":0.0}');
INSERT INTO "events" VALUES(11,'s1','tool_result','2026-12-25T19:43:42.827460Z','{"call":{"id":"c2","name":"run_plan","arguments":{},"problem":"","extras":{}},"outcome":{"parts":[],"ok":true,"raw":null,"edits":[],"tests":null,"note":null},"shown":[],"handle":"","raw_tokens":0,"shown_tokens":0,"repeated_tokens":0,"reread":false,"plan":null,"seconds":0.0}');
INSERT INTO "events" VALUES(12,'s1','usage','2026-12-25T19:43:42.827601Z','{"turn":2,"model":"m","usage":{"prompt_tokens":600,"completion_tokens":20,"cached_tokens":500,"cache_write_tokens":100,"reasoning_tokens":null,"estimated":false},"cost":0.000825,"split":{"system":8,"tools":0,"task":6,"state":0,"history":9,"results":66},"prices":{"input":3.0,"output":15.0,"cache_read":0.3,"cache_write":3.75,"tiers":[]},"reusable_tokens":16,"purpose":"step","seconds":0.0}');
INSERT INTO "events" VALUES(13,'s1','reply','2026-12-25T19:43:42.827712Z','{"turn":2,"text":"Next.","calls":[{"id":"c3","name":"read_file_lines","arguments":{"path":"c.py"},"problem":"","extras":{}}],"reasoning":"","extras":{},"cut_short":false}');
INSERT INTO "events" VALUES(14,'s1','tool_call','2026-12-25T19:43:42.827794Z','{"call":{"id":"c3","name":"read_file_lines","arguments":{"path":"c.py"},"problem":"","extras":{}},"effect":"read","plan":null}');
INSERT INTO "events" VALUES(15,'s1','tool_result','2026-12-25T19:43:42.827882Z','{"call":{"id":"c3","name":"read_file_lines","arguments":{"path":"c.py"},"problem":"","extras":{}},"outcome":{"parts":[{"path":"c.py","start":1,"text":"c_value_0 = compute(0)\nc_value_1 = compute(1)\n","label":""}],"ok":true,"raw":null,"edits":[],"tests":null,"note":null},"shown":[{"path":"c.py","start":1,"text":"c_value_0 = compute(0)\nc_value_1 = compute(1)\n","label":""}],"handle":"56984eaa4e","raw_tokens":25,"shown_tokens":25,"repeated_tokens":0,"reread":false,"plan":null,"seconds":0.0}');
INSERT INTO "events" VALUES(16,'s1','fold','2026-12-25T19:43:42.827980Z','{"reason":"requested","through_step":0,"blocks_kept":0,"state":[],"tokens_before":133,"tokens_after":133}');
INSERT INTO "events" VALUES(17,'s1','usage','2026-12-25T19:43:42.828959Z','{"turn":3,"model":"m","usage":{"prompt_tokens":700,"completion_tokens":10,"cached_tokens":null,"cache_write_tokens":null,"reasoning_tokens":null,"estimated":false},"cost":0.00225,"split":{"system":8,"tools":0,"task":6,"state":0,"history":24,"results":95},"prices":{"input":3.0,"output":15.0,"cache_read":0.3,"cache_write":3.75,"tiers":[]},"reusable_tokens":89,"purpose":"step","seconds":0.0}');
INSERT INTO "events" VALUES(18,'s1','reply','2026-12-25T19:43:42.829078Z','{"turn":3,"text":"Next.","calls":[],"reasoning":"","extras":{},"cut_short":false}');
INSERT INTO "events" VALUES(19,'s1','result','2026-12-25T19:43:42.829158Z','{"status":"done","session":"s1","usage":{"prompt_tokens":1800,"completion_tokens":60,"cached_tokens":500,"cache_write_tokens":600,"reasoning_tokens":null,"estimated":false},"cost":0.0054,"changed_files":[],"reason":"","answer":"","tests":"not_run","altered_tests":[],"turns":0,"tool_calls":3,"seconds":2.5}');
CREATE TABLE outputs (
            repository TEXT NOT NULL,
            handle TEXT NOT NULL,
            stored TEXT NOT NULL,
            body BLOB NOT NULL,
            PRIMARY KEY (repository, handle)
        );
INSERT INTO "outputs" VALUES('/repo','0123456789','2026-12-25T19:43:42.830658Z',X'78012BCFC8CF4955C82F2D29282D01001FA304F1');
CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            parent TEXT REFERENCES sessions (id),
            repository TEXT NOT NULL,
            kind TEXT NOT NULL,
            started TEXT NOT NULL,
            updated TEXT NOT NULL
        );
INSERT INTO "sessions" VALUES('s1',NULL,'/repo','fix','2026-12-25T19:43:42.811308Z','2026-12-25T19:43:42.829158Z');
CREATE INDEX sessions_by_repository ON sessions (repository, updated) WHERE parent IS NULL;
CREATE INDEX sessions_by_parent ON sessions (parent, updated);
CREATE INDEX events_by_session ON events (session, type);
CREATE INDEX usage_by_time ON events (time) WHERE type = 'usage';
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
        WHERE e.type = 'usage';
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
        FROM events WHERE type = 'tool_result';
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
        FROM events WHERE type = 'result';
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
        FROM events e WHERE type = 'request_failed';
COMMIT;
