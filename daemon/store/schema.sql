-- Format 1. Times are Unix milliseconds; states are 1 battery, 0 grid, -1 unknown.
-- A `run` is one import, or a part of the daemon's life in which the clock did not step. Times can repeat between
-- runs, so no time is a key. `clock_set` is 0 on rows taken before the clock was set and never corrected.

-- Every sample, packed by blocks.py. A block spans an hour at most.
CREATE TABLE blocks (
    id        INTEGER PRIMARY KEY,
    run       INTEGER NOT NULL,
    start_ms  INTEGER NOT NULL,
    end_ms    INTEGER NOT NULL,
    count     INTEGER NOT NULL,
    clock_set INTEGER NOT NULL,
    thinned   INTEGER NOT NULL DEFAULT 0,
    data      BLOB NOT NULL
);
CREATE INDEX blocks_by_time ON blocks (start_ms);

-- The samples again at three widths, for charts and the review queue. These outlive thinning.
CREATE TABLE summaries (
    width_ms INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    count    INTEGER NOT NULL,
    min_mv   INTEGER NOT NULL,
    max_mv   INTEGER NOT NULL,
    sum_mv   INTEGER NOT NULL,
    min_ma   INTEGER NOT NULL,
    max_ma   INTEGER NOT NULL,
    sum_ma   INTEGER NOT NULL,
    step_ma  INTEGER NOT NULL,  -- the largest step in the current that brought no flip
    doubt    INTEGER NOT NULL,  -- the most, in percent, that the model gave to the other state
    PRIMARY KEY (width_ms, start_ms)
) WITHOUT ROWID;

-- Unbroken times in one detected state. Time in no span is unknown.
CREATE TABLE spans (
    id       INTEGER PRIMARY KEY,
    run      INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms   INTEGER NOT NULL,
    state    INTEGER NOT NULL
);
CREATE INDEX spans_by_end ON spans (end_ms);

CREATE TABLE flips (
    id          INTEGER PRIMARY KEY,
    time_ms     INTEGER NOT NULL,
    state       INTEGER NOT NULL,
    voltage     REAL NOT NULL,
    current     REAL NOT NULL,
    probability REAL NOT NULL,
    model       TEXT NOT NULL,
    cause       TEXT NOT NULL,  -- switch, gap or model
    before_v    REAL NOT NULL,
    before_a    REAL NOT NULL,
    run         INTEGER NOT NULL,
    clock_set   INTEGER NOT NULL,
    unsent      INTEGER NOT NULL  -- the outbox: 1 until the broker has acknowledged it
);
CREATE INDEX flips_by_time ON flips (time_ms);
CREATE INDEX outbox ON flips (id) WHERE unsent;

-- One row for each thing said. Rows are only added; an undo is a row too.
CREATE TABLE labels (
    id      INTEGER PRIMARY KEY,
    made_ms INTEGER NOT NULL,
    origin  TEXT NOT NULL,  -- cli, web, mqtt, doctor: the owner. truth, import: automatic
    kind    TEXT NOT NULL,  -- right, wrong, already, moved, unsure, moment, now, stretch, kept, undo
    flip_id INTEGER,
    at_ms   INTEGER,        -- the moment that was asked about
    undoes  INTEGER,
    note    TEXT NOT NULL
);
CREATE INDEX labels_by_flip ON labels (flip_id) WHERE flip_id IS NOT NULL;
CREATE INDEX labels_by_moment ON labels (at_ms) WHERE at_ms IS NOT NULL;
CREATE INDEX labels_by_undone ON labels (undoes) WHERE undoes IS NOT NULL;

-- What each label says of the samples, from start_ms up to but not including end_ms.
CREATE TABLE stretches (
    label_id INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms   INTEGER NOT NULL,
    state    INTEGER NOT NULL
);
CREATE INDEX stretches_by_end ON stretches (end_ms);
CREATE INDEX stretches_by_label ON stretches (label_id);

-- Labels in force. A second undo brings a label back.
CREATE VIEW standing AS
SELECT *, origin NOT IN ('truth', 'import') AS by_owner FROM labels
WHERE undoes IS NULL AND (SELECT count(*) FROM labels AS undo WHERE undo.undoes = labels.id) % 2 = 0;

-- Small JSON values: the daemon's checkpoint and its energy counters.
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
