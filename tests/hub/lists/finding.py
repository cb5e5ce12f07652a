from hub.config.document import get_configuration
from hub.lists.filters import filtered
from hub.lists.listing import Listing
from hub.lists.words import searched


def matching(location, entity, search="", filters=None, loosely=False):
    listing = Listing(location, get_configuration(location), entity)
    return listing.rows.filter(filtered(listing, filters or {}, loosely=loosely), searched(listing, search))
