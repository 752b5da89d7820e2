-- The ERP's journal of coil movements, numbered as they happen.

CREATE TABLE coil_moves (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    coil_no       TEXT NOT NULL,
    from_location TEXT,
    to_location   TEXT,
    -- UTC
    moved_at      TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

INSERT INTO coil_moves (coil_no, to_location)
SELECT coil_no, location FROM coils WHERE location LIKE 'LINE-%';

CREATE TRIGGER coils_record_move AFTER UPDATE OF location ON coils
BEGIN
    INSERT INTO coil_moves (coil_no, from_location, to_location)
    VALUES (NEW.coil_no, OLD.location, NEW.location);
END;
