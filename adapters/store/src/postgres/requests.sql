-- The requests to models that each session has paid for. A record is JSON.
CREATE TABLE crush_requests (
    position bigint GENERATED ALWAYS AS IDENTITY,
    session bigint NOT NULL REFERENCES crush_sessions ON DELETE CASCADE,
    record text NOT NULL,
    PRIMARY KEY (session, position)
);
