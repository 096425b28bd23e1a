"""Who may write definitions, and who may read what is published."""

from dbsample.backends.keeping import SCHEMA
from dbsample.backends.postgres.connection import Connection, run
from dbsample.backends.postgres.snapshot import DIALECT
from dbsample.errors import UsageError

Grant = tuple[str, str, bool, str | None]  # To whom, what, whether they may pass it on, and on which column.

# Not pg_has_role, by which a superuser is a member of every role, even one that planted the schema.
_OWNER = """
    WITH RECURSIVE mine(id) AS (
        SELECT oid FROM pg_roles WHERE rolname = current_user
        UNION SELECT roleid FROM pg_auth_members JOIN mine ON member = id)
    SELECT rolname::text, r.oid IN (SELECT id FROM mine) OR (rolsuper AND pg_has_role(r.oid, 'MEMBER'))
    FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner WHERE nspname = $1"""
_GRANTEE = "CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(grantee)) END"
_OUTSIDERS = f"""
    SELECT DISTINCT {_GRANTEE} FROM pg_namespace n, LATERAL (
        SELECT grantee, privilege_type FROM aclexplode(nspacl)
        UNION SELECT relowner, 'OWN' FROM pg_class WHERE relnamespace = n.oid
        UNION SELECT grantee, privilege_type FROM pg_class, aclexplode(relacl) WHERE relnamespace = n.oid
        UNION SELECT grantee, privilege_type FROM pg_class c JOIN pg_attribute ON attrelid = c.oid, aclexplode(attacl)
              WHERE relnamespace = n.oid) AS held
    WHERE nspname = $1 AND privilege_type NOT IN ('SELECT', 'USAGE')
          AND CASE WHEN grantee = 0 THEN true ELSE NOT pg_has_role(grantee, nspowner, 'MEMBER') END
    ORDER BY 1"""
_GRANTS = f"""
    SELECT {_GRANTEE}, privilege_type::text, is_grantable, attname FROM pg_class c, LATERAL (
        SELECT NULL AS attname, * FROM aclexplode(relacl)
        UNION ALL SELECT attname::text, a.* FROM pg_attribute, aclexplode(attacl) a WHERE attrelid = c.oid) AS held
    WHERE c.oid = to_regclass($1) AND grantee <> relowner"""


def trusted_owner(connection: Connection) -> str | None:
    """The role that owns our schema, if there is one. Definitions are SQL, so running them means trusting it."""
    found = run(connection, _OWNER, SCHEMA)
    if not found:
        return None
    [(owner, member)] = found
    if not member:
        raise UsageError(
            f"The schema {SCHEMA} belongs to the role {owner!r}, whose definitions would run with your rights. "
            "Connect as that role, or as a member of it."
        )
    if outsiders := [name for (name,) in run(connection, _OUTSIDERS, SCHEMA)]:
        raise UsageError(
            f"{', '.join(outsiders)} can write in the schema {SCHEMA}, and so could run SQL as {owner!r}. "
            f"Revoke all but USAGE and SELECT there, and let {owner!r} own its tables."
        )
    return str(owner)


def create_schema(connection: Connection) -> None:
    run(connection, f"CREATE SCHEMA {SCHEMA}")
    by_default = f"""SELECT DISTINCT {_GRANTEE} FROM pg_namespace, aclexplode(nspacl)
                     WHERE nspname = $1 AND grantee <> nspowner"""
    for (grantee,) in run(connection, by_default, SCHEMA):
        run(connection, f"REVOKE ALL ON SCHEMA {SCHEMA} FROM {grantee}")


def grants(connection: Connection, relation: str) -> list[Grant]:
    return run(connection, _GRANTS, relation)


def seal(connection: Connection, relation: str) -> None:
    for grantee in {grant[0] for grant in grants(connection, relation)}:
        run(connection, f"REVOKE ALL ON {relation} FROM {grantee}")


def restore(connection: Connection, relation: str, earlier: list[Grant], columns: list[str]) -> None:
    for grantee, privilege, grantable, column in earlier:
        if column is None or column in columns:
            on = f"({DIALECT.quote(column)}) ON" if column else "ON"
            run(connection, f"GRANT {privilege} {on} {relation} TO {grantee}{' WITH GRANT OPTION' * grantable}")
