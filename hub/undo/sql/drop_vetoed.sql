-- Take out of the plan the records that a hook rejected.
DELETE FROM {plan} WHERE "row" IN (SELECT "row" FROM {faults} WHERE entity = %(entity)s AND code = 'rejected_by_hook')
