-- What format 2 adds to format 1.

-- The state as it looks afterwards. It is neither a label nor the live answer. No row crosses midnight in UTC.
CREATE TABLE IF NOT EXISTS hindsight (
    id        INTEGER PRIMARY KEY,
    start_ms  INTEGER NOT NULL,
    end_ms    INTEGER NOT NULL,
    state     INTEGER NOT NULL,
    certainty INTEGER NOT NULL,  -- the state is at least this likely, in percent
    basis     INTEGER NOT NULL   -- a checksum of what the day was settled from, which tells when it is out of date
);
CREATE INDEX IF NOT EXISTS hindsight_by_end ON hindsight (end_ms);
