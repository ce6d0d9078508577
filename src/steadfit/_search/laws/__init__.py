"""Laws: expressions whose inner constants are fitted to the real rows."""
