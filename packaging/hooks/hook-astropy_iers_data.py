"""astropy imports this package, but FITS needs none of its tables of the Earth's rotation."""
