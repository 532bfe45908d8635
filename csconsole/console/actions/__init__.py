"""Everything a key can do. `registry` lists it; the other modules carry it out."""
