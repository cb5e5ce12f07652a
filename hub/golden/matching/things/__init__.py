"""Matches everything but people: places, companies, products, papers and meters."""
