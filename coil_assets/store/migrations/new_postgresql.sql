-- Written by 'python -m coil_assets.store.migrations'.

CREATE TABLE store_revision (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT store_revision_pkc PRIMARY KEY (version_num)
);

-- Running upgrade  -> 0001

CREATE TABLE store_info (
    id TEXT NOT NULL,
    latest_version BIGINT NOT NULL,
    moved_to TEXT,
    PRIMARY KEY (id)
);

INSERT INTO store_info (id, latest_version) VALUES (gen_random_uuid()::text, 0);

CREATE TABLE syncs (
    name TEXT COLLATE "C" NOT NULL,
    file TEXT,
    inventory TEXT,
    state_version BIGINT DEFAULT '0' NOT NULL,
    checkpoint TEXT,
    held BOOLEAN,
    held_while_enabled BOOLEAN,
    ready_at TIMESTAMPTZ,
    last_attempt_at TIMESTAMPTZ,
    last_success_at TIMESTAMPTZ,
    last_full_at TIMESTAMPTZ,
    last_report TEXT,
    last_error TEXT,
    PRIMARY KEY (name)
);

CREATE TABLE sync_runs (
    id TEXT NOT NULL,
    sync TEXT COLLATE "C" NOT NULL,
    started_at TIMESTAMPTZ NOT NULL,
    report TEXT,
    error TEXT,
    PRIMARY KEY (id)
);

CREATE INDEX sync_runs_by_sync ON sync_runs (sync, started_at);

CREATE TABLE rejects (
    sync TEXT COLLATE "C" NOT NULL,
    match_key TEXT COLLATE "C",
    row_key TEXT,
    reasons TEXT NOT NULL,
    row_values TEXT NOT NULL,
    digest BIGINT NOT NULL,
    since TIMESTAMPTZ NOT NULL
);

CREATE INDEX rejects_by_key ON rejects (sync, match_key);

CREATE TABLE commits (
    id BIGINT NOT NULL,
    version BIGINT NOT NULL,
    sync TEXT COLLATE "C" NOT NULL,
    table_name TEXT NOT NULL,
    key_columns TEXT NOT NULL,
    inventory TEXT COLLATE "C",
    entries BIGINT NOT NULL,
    implies_inserts BOOLEAN NOT NULL,
    read_at TIMESTAMPTZ NOT NULL,
    committed_at TIMESTAMPTZ NOT NULL,
    run_id TEXT NOT NULL,
    user_name TEXT NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (version)
);

CREATE INDEX commits_by_inventory ON commits (inventory, read_at);

CREATE TABLE changes (
    commit_id BIGINT NOT NULL,
    step INTEGER NOT NULL,
    match_key TEXT COLLATE "C" NOT NULL,
    row_key TEXT NOT NULL,
    action TEXT NOT NULL,
    label TEXT,
    reason TEXT,
    old_values TEXT,
    new_values TEXT
);

CREATE INDEX changes_by_key ON changes (match_key);

CREATE INDEX changes_by_commit ON changes (commit_id, match_key);

CREATE TABLE coil_rows (
    fingerprint BIGINT,
    written_in BIGINT NOT NULL,
    inserted_in BIGINT,
    misses INTEGER NOT NULL,
    marked_complete BOOLEAN NOT NULL,
    purged BOOLEAN NOT NULL,
    inventory TEXT COLLATE "C" NOT NULL,
    match_key TEXT COLLATE "C" NOT NULL,
    coil_id TEXT NOT NULL,
    material TEXT NOT NULL,
    starting_ft DOUBLE PRECISION,
    remaining_ft DOUBLE PRECISION,
    date_in TIMESTAMP,
    date_out TIMESTAMP,
    missing_since TIMESTAMPTZ,
    description TEXT,
    vendor_name TEXT,
    vendor_code TEXT,
    heat_number TEXT,
    purchase_order TEXT,
    store_location TEXT,
    user1 TEXT,
    user2 TEXT,
    plant_code TEXT
)
 PARTITION BY LIST (inventory);

CREATE VIEW coils AS
        SELECT inventory, plant_code, coil_id, material, description, date_in, date_out,
               vendor_name, vendor_code, heat_number, purchase_order,
               starting_ft::numeric(15, 4) AS starting_ft, remaining_ft::numeric(15, 4) AS remaining_ft,
               store_location, user1, user2, marked_complete, missing_since
        FROM coil_rows;

CREATE TABLE table_journal (
    commit_id BIGINT NOT NULL,
    sync TEXT COLLATE "C" NOT NULL,
    is_logged BOOLEAN NOT NULL,
    connection_name TEXT NOT NULL,
    table_name TEXT NOT NULL,
    key_columns TEXT NOT NULL,
    row_schema TEXT NOT NULL,
    run_id TEXT NOT NULL,
    read_at TIMESTAMPTZ NOT NULL,
    PRIMARY KEY (commit_id)
);

CREATE TABLE listener_events (
    sync TEXT COLLATE "C" NOT NULL,
    position BIGINT NOT NULL,
    fingerprint BIGINT NOT NULL,
    row_key TEXT COLLATE "C"
);

CREATE INDEX listener_events_by_position ON listener_events (sync, position);

CREATE TABLE bookmarks (
    publication TEXT COLLATE "C" NOT NULL,
    table_name TEXT COLLATE "C" NOT NULL,
    position TEXT NOT NULL,
    servers TEXT NOT NULL,
    PRIMARY KEY (publication, table_name)
);

CREATE TABLE published_rows (
    publication TEXT COLLATE "C" NOT NULL,
    table_name TEXT COLLATE "C" NOT NULL,
    key_values TEXT COLLATE "C" NOT NULL,
    row_values TEXT NOT NULL,
    PRIMARY KEY (publication, table_name, key_values)
);

CREATE TABLE counters (
    name TEXT COLLATE "C" NOT NULL,
    latest BIGINT NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE package_contents (
    id BIGINT NOT NULL,
    publication TEXT COLLATE "C" NOT NULL,
    table_name TEXT COLLATE "C" NOT NULL,
    action TEXT NOT NULL,
    key_columns TEXT NOT NULL,
    row_count INTEGER NOT NULL,
    starts_table BOOLEAN NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    arrow_rows TEXT NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE packages (
    id BIGINT NOT NULL,
    content_id BIGINT NOT NULL,
    publication TEXT COLLATE "C" NOT NULL,
    server TEXT COLLATE "C" NOT NULL,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    seconds DOUBLE PRECISION,
    last_answer TEXT,
    finished_at TIMESTAMPTZ,
    PRIMARY KEY (id)
);

CREATE INDEX packages_by_content ON packages (content_id);

CREATE INDEX packages_in_line ON packages (publication, server, finished_at, id);

CREATE TABLE access_keys (
    digest TEXT COLLATE "C" NOT NULL,
    name TEXT NOT NULL,
    group_names TEXT NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    revoked_at TIMESTAMPTZ,
    PRIMARY KEY (digest)
);

CREATE TABLE console_actions (
    taken_at TIMESTAMPTZ NOT NULL,
    key_name TEXT NOT NULL,
    sync TEXT COLLATE "C" NOT NULL,
    action TEXT NOT NULL,
    error TEXT
);

CREATE INDEX console_actions_by_time ON console_actions (taken_at);

CREATE TABLE open_alerts (
    sync TEXT COLLATE "C" NOT NULL,
    trouble TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (sync, trouble)
);

INSERT INTO store_revision (version_num) VALUES ('0001') RETURNING store_revision.version_num;

-- Running upgrade 0001 -> 0002

CREATE TABLE coil_store_epoch (
    epoch TEXT NOT NULL,
    physical_identity TEXT,
    PRIMARY KEY (epoch)
);

INSERT INTO coil_store_epoch (epoch) VALUES ('');

CREATE TABLE coil_home_commits (
    home_id TEXT COLLATE "C" NOT NULL,
    commit_count BIGINT NOT NULL,
    PRIMARY KEY (home_id)
);

CREATE TABLE coil_sync_owners (
    sync TEXT COLLATE "C" NOT NULL,
    home_id TEXT COLLATE "C" NOT NULL,
    home_path TEXT COLLATE "C" NOT NULL,
    host TEXT COLLATE "C" NOT NULL,
    source_digest TEXT NOT NULL,
    PRIMARY KEY (sync, home_id, home_path, host)
);

UPDATE store_revision SET version_num='0002' WHERE store_revision.version_num = '0001';

-- Running upgrade 0002 -> 0003

ALTER TABLE syncs ADD COLUMN full_requested_at TIMESTAMPTZ;

ALTER TABLE rejects ADD COLUMN part TEXT COLLATE "C" DEFAULT '' NOT NULL;

UPDATE rejects SET part = coalesce((
               SELECT max(table_name) FROM bookmarks
               WHERE substr(rejects.match_key, 1, length(table_name) + 2) = table_name || ' {'
           ), '');

CREATE TABLE coil_missing_keys (
    sync TEXT COLLATE "C" NOT NULL,
    part TEXT COLLATE "C" NOT NULL,
    key_hash BIGINT NOT NULL,
    accepted_at TIMESTAMPTZ
);

CREATE INDEX coil_missing_keys_by_sync ON coil_missing_keys (sync, part);

CREATE TABLE coil_change_blocks (
    id TEXT COLLATE "C" NOT NULL,
    commit_id BIGINT NOT NULL,
    min_key TEXT COLLATE "C" NOT NULL,
    max_key TEXT COLLATE "C" NOT NULL,
    match_keys TEXT NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (id)
);

CREATE INDEX coil_change_blocks_by_commit ON coil_change_blocks (commit_id, min_key, max_key);

ALTER TABLE coil_change_blocks
               ALTER match_keys SET STORAGE EXTERNAL, ALTER entries SET STORAGE EXTERNAL;

ALTER TABLE changes ADD COLUMN inserted_in BIGINT;

CREATE INDEX coil_changes_by_first_load ON changes (inserted_in, match_key)
           WHERE inserted_in IS NOT NULL;

CREATE VIEW coil_log_entries AS
           SELECT commit_id, step, match_key, row_key, action, label, reason, old_values, new_values
           FROM changes
           UNION ALL
           SELECT inserted_in, 0, match_key, row_key, 'I', label, NULL, NULL, old_values
           FROM changes WHERE inserted_in IS NOT NULL;

UPDATE store_revision SET version_num='0003' WHERE store_revision.version_num = '0002';

-- Running upgrade 0003 -> 0004

CREATE TABLE coil_event_chunks (
    sync TEXT COLLATE "C" NOT NULL,
    min_position BIGINT NOT NULL,
    max_position BIGINT NOT NULL,
    status INTEGER NOT NULL,
    is_ordered BOOLEAN NOT NULL,
    read_at TIMESTAMPTZ NOT NULL,
    events TEXT NOT NULL
);

CREATE INDEX coil_event_chunks_by_position ON coil_event_chunks (sync, max_position);

UPDATE store_revision SET version_num='0004' WHERE store_revision.version_num = '0003';

-- Running upgrade 0004 -> 0005

ALTER TABLE package_contents ADD COLUMN column_types TEXT;

ALTER TABLE packages ADD COLUMN failed_at TIMESTAMPTZ;

ALTER TABLE packages ADD COLUMN retry_at TIMESTAMPTZ;

UPDATE store_revision SET version_num='0005' WHERE store_revision.version_num = '0004';

-- Running upgrade 0005 -> 0006

ALTER TABLE coil_rows ADD COLUMN starting_lb DOUBLE PRECISION;

ALTER TABLE coil_rows ADD COLUMN remaining_lb DOUBLE PRECISION;

ALTER TABLE coil_rows ADD COLUMN cost_per_lb DOUBLE PRECISION;

ALTER TABLE coil_rows ADD COLUMN width_in DOUBLE PRECISION;

ALTER TABLE coil_rows ADD COLUMN thickness_in DOUBLE PRECISION;

ALTER TABLE coil_rows ADD COLUMN gauge TEXT;

ALTER TABLE coil_rows ADD COLUMN color TEXT;

ALTER TABLE coil_rows ADD COLUMN grade TEXT;

ALTER TABLE coil_rows ADD COLUMN attributes TEXT;

CREATE OR REPLACE VIEW coils AS
        SELECT inventory, plant_code, coil_id, material, description, date_in, date_out,
               vendor_name, vendor_code, heat_number, purchase_order,
               starting_ft::numeric(15, 4) AS starting_ft, remaining_ft::numeric(15, 4) AS remaining_ft,
               store_location, user1, user2, marked_complete, missing_since,
               starting_lb, remaining_lb, cost_per_lb, width_in, thickness_in, gauge, color, grade, attributes
        FROM coil_rows;

CREATE TABLE coil_material_rows (
    inventory TEXT COLLATE "C" NOT NULL,
    match_key TEXT COLLATE "C" NOT NULL,
    fingerprint BIGINT,
    written_in BIGINT NOT NULL,
    inserted_in BIGINT,
    misses INTEGER NOT NULL,
    missing_since TIMESTAMPTZ,
    purged BOOLEAN NOT NULL,
    closed BOOLEAN NOT NULL,
    attributes TEXT,
    material TEXT NOT NULL,
    description TEXT,
    type TEXT,
    gauge TEXT,
    color TEXT,
    grade TEXT,
    width_in DOUBLE PRECISION,
    thickness_in DOUBLE PRECISION,
    lb_per_ft DOUBLE PRECISION,
    cost_per_lb DOUBLE PRECISION,
    minimum_ft DOUBLE PRECISION,
    minimum_lb DOUBLE PRECISION,
    PRIMARY KEY (inventory, match_key)
);

CREATE VIEW coil_materials AS SELECT inventory, material, description, type, gauge, color, grade, width_in, thickness_in, lb_per_ft, cost_per_lb, minimum_ft, minimum_lb, closed, attributes FROM coil_material_rows;

CREATE TABLE coil_order_rows (
    inventory TEXT COLLATE "C" NOT NULL,
    match_key TEXT COLLATE "C" NOT NULL,
    fingerprint BIGINT,
    written_in BIGINT NOT NULL,
    inserted_in BIGINT,
    misses INTEGER NOT NULL,
    missing_since TIMESTAMPTZ,
    purged BOOLEAN NOT NULL,
    closed BOOLEAN NOT NULL,
    attributes TEXT,
    order_id TEXT NOT NULL,
    material TEXT NOT NULL,
    pcode TEXT,
    on_hold BOOLEAN,
    machine_num TEXT,
    sequence BIGINT,
    due_date TIMESTAMP,
    required_ft DOUBLE PRECISION,
    required_lb DOUBLE PRECISION,
    PRIMARY KEY (inventory, match_key)
);

CREATE VIEW coil_orders AS SELECT inventory, order_id, material, pcode, on_hold, machine_num, sequence, due_date, required_ft, required_lb, closed, attributes FROM coil_order_rows;

CREATE TABLE coil_used_columns (
    table_name TEXT COLLATE "C" NOT NULL,
    inventory TEXT COLLATE "C" NOT NULL,
    is_attribute BOOLEAN NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (table_name, inventory, is_attribute, name)
);

UPDATE store_revision SET version_num='0006' WHERE store_revision.version_num = '0005';

-- Running upgrade 0006 -> 0007

CREATE TABLE coil_raw_pages (
    sync TEXT COLLATE "C" NOT NULL,
    read_number INTEGER NOT NULL,
    page_number INTEGER NOT NULL,
    checksum BIGINT NOT NULL,
    page TEXT NOT NULL,
    PRIMARY KEY (sync, read_number, page_number)
);

UPDATE store_revision SET version_num='0007' WHERE store_revision.version_num = '0006';

-- Running upgrade 0007 -> 0008

CREATE TABLE coil_ledger (
    commit_id BIGINT NOT NULL,
    movement TEXT COLLATE "C" NOT NULL,
    inventory TEXT COLLATE "C" NOT NULL,
    material TEXT COLLATE "C" NOT NULL,
    has_length BOOLEAN NOT NULL,
    has_weight BOOLEAN NOT NULL,
    has_cost BOOLEAN NOT NULL,
    coil_count BIGINT NOT NULL,
    feet BIGINT NOT NULL,
    meters BIGINT NOT NULL,
    pounds BIGINT NOT NULL,
    kilograms BIGINT NOT NULL,
    cost BIGINT NOT NULL
);

CREATE TABLE coil_balances (
    inventory TEXT COLLATE "C" NOT NULL,
    material TEXT COLLATE "C" NOT NULL,
    has_length BOOLEAN NOT NULL,
    has_weight BOOLEAN NOT NULL,
    has_cost BOOLEAN NOT NULL,
    coil_count BIGINT NOT NULL,
    feet BIGINT NOT NULL,
    meters BIGINT NOT NULL,
    pounds BIGINT NOT NULL,
    kilograms BIGINT NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (inventory, material, has_length, has_weight, has_cost)
);

CREATE VIEW coil_history AS
        SELECT c.version, e.step, c.committed_at, c.sync, c.inventory, e.action, e.reason,
               c.implies_inserts AND e.step = 0 AS is_first_load, new_row.plant_code AS plant_code, new_row.coil_id AS coil_id, new_row.material AS material, new_row.description AS description, new_row.date_in AS date_in, new_row.date_out AS date_out, new_row.vendor_name AS vendor_name, new_row.vendor_code AS vendor_code, new_row.heat_number AS heat_number, new_row.purchase_order AS purchase_order, new_row.starting_ft AS starting_ft, new_row.remaining_ft AS remaining_ft, new_row.store_location AS store_location, new_row.user1 AS user1, new_row.user2 AS user2, new_row.marked_complete AS marked_complete, new_row.starting_lb AS starting_lb, new_row.remaining_lb AS remaining_lb, new_row.cost_per_lb AS cost_per_lb, new_row.width_in AS width_in, new_row.thickness_in AS thickness_in, new_row.gauge AS gauge, new_row.color AS color, new_row.grade AS grade, new_row.attributes AS attributes, old_row.material AS previous_material, old_row.remaining_ft AS previous_remaining_ft, old_row.remaining_lb AS previous_remaining_lb, old_row.store_location AS previous_store_location, old_row.marked_complete AS previous_marked_complete
        FROM commits c JOIN coil_log_entries e ON e.commit_id = c.id CROSS JOIN json_to_record(CAST(e.old_values AS json)) AS old_row (plant_code TEXT, coil_id TEXT, material TEXT, description TEXT, date_in TIMESTAMP, date_out TIMESTAMP, vendor_name TEXT, vendor_code TEXT, heat_number TEXT, purchase_order TEXT, starting_ft DOUBLE PRECISION, remaining_ft DOUBLE PRECISION, store_location TEXT, user1 TEXT, user2 TEXT, marked_complete BOOLEAN, starting_lb DOUBLE PRECISION, remaining_lb DOUBLE PRECISION, cost_per_lb DOUBLE PRECISION, width_in DOUBLE PRECISION, thickness_in DOUBLE PRECISION, gauge TEXT, color TEXT, grade TEXT, attributes TEXT) CROSS JOIN json_to_record(CAST(e.new_values AS json)) AS new_row (plant_code TEXT, coil_id TEXT, material TEXT, description TEXT, date_in TIMESTAMP, date_out TIMESTAMP, vendor_name TEXT, vendor_code TEXT, heat_number TEXT, purchase_order TEXT, starting_ft DOUBLE PRECISION, remaining_ft DOUBLE PRECISION, store_location TEXT, user1 TEXT, user2 TEXT, marked_complete BOOLEAN, starting_lb DOUBLE PRECISION, remaining_lb DOUBLE PRECISION, cost_per_lb DOUBLE PRECISION, width_in DOUBLE PRECISION, thickness_in DOUBLE PRECISION, gauge TEXT, color TEXT, grade TEXT, attributes TEXT)
        WHERE c.inventory IS NOT NULL
        UNION ALL
        SELECT c.version, 0, c.committed_at, c.sync, c.inventory, 'I', NULL, TRUE,
               r.plant_code, r.coil_id, r.material, r.description, r.date_in, r.date_out, r.vendor_name, r.vendor_code, r.heat_number, r.purchase_order, r.starting_ft, r.remaining_ft, r.store_location, r.user1, r.user2, r.marked_complete, r.starting_lb, r.remaining_lb, r.cost_per_lb, r.width_in, r.thickness_in, r.gauge, r.color, r.grade, r.attributes, NULL, NULL, NULL, NULL, NULL
        FROM coil_rows r JOIN commits c ON c.id = r.inserted_in;

CREATE VIEW coil_movements AS
        SELECT c.version, c.committed_at, l.inventory, l.material,
               CASE movement WHEN 'consumed_at_close' THEN 'consumed' ELSE movement END AS movement,
               movement = 'consumed_at_close' AS is_at_close,
               CAST(sum(coil_count) AS BIGINT) AS coils,
               round(sum(CASE WHEN has_length THEN feet + meters / 0.3048 END) / 10000, 4) AS feet,
               round(sum(CASE WHEN has_weight THEN pounds + kilograms / 0.45359237 END) / 10000, 4) AS pounds
        FROM coil_ledger l JOIN commits c ON c.id = l.commit_id
        GROUP BY c.version, c.committed_at, l.inventory, l.material, l.movement
        HAVING sum(coil_count) <> 0 OR sum(feet) <> 0 OR sum(meters) <> 0 OR sum(pounds) <> 0 OR sum(kilograms) <> 0;

INSERT INTO coil_ledger (commit_id, movement, inventory, material, has_length, has_weight, has_cost, coil_count, feet, meters, pounds, kilograms, cost)
        WITH entries AS (
            SELECT version, is_first_load, action, material, previous_material,
                   NOT marked_complete AS is_active,
                   NOT coalesce(previous_marked_complete, TRUE) AS was_active,
                   CAST(round(remaining_ft * 10000) AS BIGINT) AS new_feet,
                   CAST(round(previous_remaining_ft * 10000) AS BIGINT) AS old_feet
            FROM coil_history
        ), postings (version, movement, material, sign, feet) AS (
            SELECT version, CASE WHEN is_first_load THEN 'opening'
                      WHEN action = 'I' THEN 'received' ELSE 'adjusted' END, material, 1, new_feet FROM entries WHERE is_active AND NOT was_active
            UNION ALL SELECT version, 'consumed', previous_material, -1, old_feet FROM entries WHERE was_active AND new_feet < old_feet
            UNION ALL SELECT version, 'consumed', previous_material, 1, new_feet FROM entries WHERE was_active AND new_feet < old_feet
            UNION ALL SELECT version, 'adjusted', previous_material, -1, CASE WHEN new_feet < old_feet THEN new_feet ELSE old_feet END FROM entries WHERE was_active AND is_active AND NOT coalesce(
        material = previous_material
        AND (new_feet <= old_feet OR coalesce(new_feet, old_feet) IS NULL), FALSE)
            UNION ALL SELECT version, 'adjusted', material, 1, new_feet FROM entries WHERE was_active AND is_active AND NOT coalesce(
        material = previous_material
        AND (new_feet <= old_feet OR coalesce(new_feet, old_feet) IS NULL), FALSE)
            UNION ALL SELECT version, 'adjusted', previous_material, -1, old_feet FROM entries WHERE was_active AND NOT is_active AND new_feet > old_feet
            UNION ALL SELECT version, 'adjusted', previous_material, 1, new_feet FROM entries WHERE was_active AND NOT is_active AND new_feet > old_feet
            UNION ALL SELECT version, 'consumed_at_close', previous_material, -1, CASE WHEN old_feet IS NOT NULL THEN coalesce(new_feet, old_feet) END FROM entries WHERE was_active AND NOT is_active
        )
        SELECT c.id, movement, c.inventory, material, feet IS NOT NULL, FALSE, FALSE,
               sum(sign), coalesce(sum(sign * feet), 0), 0, 0, 0, 0
        FROM postings JOIN commits c USING (version)
        GROUP BY c.id, c.inventory, movement, material, feet IS NOT NULL;

INSERT INTO coil_balances (inventory, material, has_length, has_weight, has_cost, coil_count, feet, meters, pounds, kilograms, cost)
        SELECT inventory, material, has_length, has_weight, has_cost, sum(coil_count), sum(feet), sum(meters), sum(pounds), sum(kilograms), sum(cost)
        FROM coil_ledger GROUP BY inventory, material, has_length, has_weight, has_cost;

CREATE INDEX coil_ledger_by_commit ON coil_ledger (commit_id);

UPDATE store_revision SET version_num='0008' WHERE store_revision.version_num = '0007';

-- Running upgrade 0008 -> 0009

CREATE TABLE coil_open_alerts (
    recipient TEXT COLLATE "C" NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    alert_type TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (recipient, subject, alert_type)
);

INSERT INTO coil_open_alerts SELECT '', sync, trouble FROM open_alerts;

DROP TABLE open_alerts;

CREATE TABLE coil_sent_reports (
    recipient TEXT COLLATE "C" NOT NULL,
    report_date TEXT NOT NULL,
    PRIMARY KEY (recipient)
);

UPDATE store_revision SET version_num='0009' WHERE store_revision.version_num = '0008';

-- Running upgrade 0009 -> 0010

ALTER TABLE syncs ADD COLUMN held_at TIMESTAMPTZ;

UPDATE store_revision SET version_num='0010' WHERE store_revision.version_num = '0009';

-- Running upgrade 0010 -> 0011

CREATE TABLE coil_rewritten_rows (
    target TEXT COLLATE "C" NOT NULL,
    key_hash BIGINT NOT NULL,
    digest BIGINT NOT NULL
);

CREATE INDEX coil_rewritten_rows_by_key ON coil_rewritten_rows (target, key_hash);

UPDATE store_revision SET version_num='0011' WHERE store_revision.version_num = '0010';

-- Running upgrade 0011 -> 0012

ALTER TABLE coil_event_chunks ALTER events SET STORAGE EXTERNAL;

UPDATE store_revision SET version_num='0012' WHERE store_revision.version_num = '0011';
