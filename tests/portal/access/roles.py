from portal.access.permissions import Rights


def role_of(account, place):
    rights = Rights.of_account(account, place)
    return rights and rights.role
