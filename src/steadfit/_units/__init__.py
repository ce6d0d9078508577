"""The units of a table's columns, and what follows from them."""
