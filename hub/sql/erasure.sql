-- A keyed hash of a key. A publisher holds no line break, so the parts cannot run into each other.
CREATE OR REPLACE FUNCTION hub_key_digest(secret uuid, publisher text, key text) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE
RETURN sha256(uuid_send(secret) || convert_to(publisher || E'\n' || key, 'UTF8'));
