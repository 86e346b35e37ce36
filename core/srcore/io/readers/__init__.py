"""One file per format. `srcore.io.formats` lists them and imports each on first use."""
