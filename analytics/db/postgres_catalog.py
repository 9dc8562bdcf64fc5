"""Questions to PostgreSQL's catalogue about foreign keys, row-level security and grants."""

#: The keys to the table `?`.
REFERENCES = """
    select k.conname, k.conrelid::regclass::text, format('%I.%I', n.nspname, c.relname),
           array_agg(a.attname::text order by place), array_agg(ours.attname::text order by place),
           has_schema_privilege(n.oid, 'usage') and bool_and(has_column_privilege(c.oid, a.attnum, 'select'))
             and not row_security_active(c.oid),
           k.confdeltype in ('a', 'r'), k.confupdtype in ('a', 'r')
    from pg_constraint k join pg_class c on c.oid = k.conrelid join pg_namespace n on n.oid = c.relnamespace
    cross join unnest(k.conkey, k.confkey) with ordinality pair (theirs, ours, place)
    join pg_attribute a on a.attrelid = k.conrelid and a.attnum = pair.theirs
    join pg_attribute ours on ours.attrelid = k.confrelid and ours.attnum = pair.ours
    where k.contype = 'f' and k.confrelid = to_regclass(?) and k.conparentid = 0
    group by k.conname, k.conrelid, k.confdeltype, k.confupdtype, n.oid, n.nspname, c.oid, c.relname order by 2, 1"""

#: Planning a query locks all that it reads, also through views and partitions. Parents of those are added.
RELATIONS_READ = """
    with recursive touched (id) as (
        select relation from pg_locks where pid = pg_backend_pid() and locktype = 'relation'
        union select inhparent from pg_inherits join touched on inhrelid = id)
    select nspname, relname from touched join pg_class c on c.oid = id join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v', 'm', 'f') and nspname not in ('pg_catalog', 'information_schema')"""

#: Tables with row-level security, and the materialized views that were filled from them.
SECURED = """
    with recursive secured (id) as (
        select oid from pg_class where relrowsecurity
        union select r.ev_class from secured
        join pg_depend d on d.refobjid = id and d.refclassid = 'pg_class'::regclass
         and d.classid = 'pg_rewrite'::regclass
        join pg_rewrite r on r.oid = d.objid)
    select nspname, relname from secured join pg_class c on c.oid = id join pg_namespace n on n.oid = relnamespace"""

#: Of the tables named `?` in the schema `?`: the comment, whether we own it, and grants that match a default.
DEFAULT_GRANTS = """
    select c.relname, c.relkind = 'v', obj_description(c.oid, 'pg_class'), pg_has_role(c.relowner, 'usage'),
           array(select array[case held.grantee when 0 then 'public' else held.grantee::regrole::text end,
                              held.privilege_type]
                 from aclexplode(c.relacl) held
                 where held.grantee <> c.relowner and pg_get_userbyid(held.grantee) <> current_user and exists (
                     select from pg_default_acl d, aclexplode(d.defaclacl) given
                     where d.defaclobjtype = 'r' and d.defaclrole = c.relowner and d.defaclnamespace in (0, n.oid)
                       and given.grantee = held.grantee and given.privilege_type = held.privilege_type))
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relname = any(?) and n.nspname = coalesce(?, current_schema()) order by 1"""
