"""An equation in each notation, one module for each. `formats` lists them."""
